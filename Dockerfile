FROM python:3.14-slim

RUN useradd --create-home --uid 1000 user && install -d -o user -g user /data
USER user
ENV HOME=/home/user PATH=/home/user/venv/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /home/user

# The default torch brings 5 GB of CUDA libraries.
RUN python -m venv venv && pip install --index-url https://download.pytorch.org/whl/cpu torch torchvision
COPY --chown=user requirements.txt source/
RUN pip install --requirement source/requirements.txt
COPY --chown=user pyproject.toml README.md LICENSE source/
COPY --chown=user rag source/rag
RUN pip install --no-deps ./source && pagewitness prepare

ENV GRADIO_SERVER_NAME=0.0.0.0 GRADIO_SERVER_PORT=7860 PAGEWITNESS_LIBRARY=/data/library
VOLUME /data
EXPOSE 7860
HEALTHCHECK --start-period=30s CMD python -c "import os, urllib.request as u; u.urlopen('http://127.0.0.1:' + os.environ['GRADIO_SERVER_PORT'], timeout=5)"
CMD ["pagewitness", "serve"]
