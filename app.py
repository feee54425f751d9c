"""`python app.py` is `pagewitness serve`. Hugging Face Spaces starts the app this way."""

import sys

from rag.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "serve")
    main()
