"""What each click does. An action takes the visit and the click's data, and yields the panels that changed."""

from collections.abc import Callable

from rag.ui.actions import asking, conversations, documents, model, playground, review, search
from rag.ui.panels import Click, Visit, Work

_ALL = (
    *(documents.load, documents.add, documents.unlock, documents.dismiss, documents.tick, documents.tick_only),
    *(documents.trust, documents.retry, documents.remove, documents.edit_document, documents.describe),
    *(asking.ask, asking.settle, asking.stop, asking.rejoin),
    *(conversations.cite, conversations.trace, conversations.open_conversation, conversations.delete_conversation),
    *(conversations.edit_conversation, conversations.rename_conversation, conversations.export_answer),
    *(conversations.export_conversation, conversations.export_table, conversations.export_pdf),
    *(search.search, search.open_found, search.similar_to_found, search.similar_to_figure),
    *(review.open_review, review.name_review, review.delete_review, review.add_column, review.edit_column),
    *(review.change_column, review.remove_column, review.add_rows, review.remove_row, review.redo_row),
    *(review.fill, review.stop_filling, review.export_review),
    *(playground.attack, playground.stop_attack, playground.export_planted),
    *(model.edit_model, model.list_models, model.try_model, model.choose_model),
)
ACTIONS: dict[str, Callable[[Visit, Click], Work]] = {action.__name__: action for action in _ALL}
ACTIONS["check"] = asking.ask
