"""What kind of reply a question calls for."""

import re
from typing import Literal

from rag.language.words import stem, terms
from rag.read.inventory import FILE, finder_for
from rag.retrieve.query import Query

Intent = Literal["greeting", "fact of file", "summary", "comparison", "picture", "explanation", "yes or no", "value"]

_GREETING = re.compile(
    r"(?i)(?:hi|hello|hey|good (?:morning|afternoon|evening)|thanks?(?: you)?(?: a lot| very much)?|ok(?:ay)?|help|bye"
    r"|what can you do|who are you|how are you|你好|您好|谢谢)(?:\W+(?:there|again|how are you))?\W*"
)
_SUMMARY = re.compile(
    r"(?i)\b(?:summari[sz]e|summary\W*$|(?:a|brief|short) (?:summary|overview)|tl;?dr|(?:main"
    r"|key) (?:points|findings|takeaways|ideas))"
    rf"|^what(?:'s| is| are) (?:{FILE}|this|it|(?:section|chapter|page|slide) \w+) about"
    r"|^what (?:does|do) .* (?:say|cover|discuss)\W*$|^what(?:'s| is) (?:on|in) (?:page|slide|section"
    r"|chapter) \S+$|总结|概括|摘要|主要内容|讲了什么"
)
_COMPARISON = re.compile(
    r"(?i)\b(?:compare|contrast|differences? between|how do)\b.*\b(?:files|documents|reports|papers"
    r"|pdfs|decks|versions)\b"
    r"|^compare (?:them|these|the two|both)(?: two)?\W*$|比较.*(?:文件|文档|报告)"
)
_PICTURE = re.compile(r"(?i)^(?:please |can you |could you )*(?:show|display|find|open|where is|let me see)\b")
_EXPLANATION = re.compile(
    r"(?i)^(?:why\b|how (?:does|do|did|is|are|was|were|can|should|to)\b|explain|describe"
    r"|tell me about|what does .* say about)|为什么|为何|如何"
)
_YES_OR_NO = re.compile(
    r"(?i)^(?:is|are|was|were|did|does|do|has|have|had|can|will|should|must)\b(?!.* or )(?! you\b)|吗[?？]?$"
)
_ASKING = frozenset(
    map(
        stem,
        """summarise summarize summary overview brief short main key points findings takeaways ideas give provide
        write say cover discuss document report paper article pdf file slide deck presentation whole compare
        contrast difference differ between two both versions tl dr tldr study book manual
        总结 概括 摘要 主要 要内 内容 一下 结一 这份 份文 文件 文档 这个 这篇 比较""".split(),
    )
)


def intent_of(question: str, query: Query) -> Intent:
    if _GREETING.fullmatch(question):
        return "greeting"
    if finder_for(query.text):
        return "fact of file"
    if _COMPARISON.search(question):
        return "comparison"
    if _SUMMARY.search(question) and not query.names:
        return "summary"
    if (_PICTURE.match(question) and (query.visual or query.tabular)) or (
        query.names and re.search(r"(?i)(?:shows?|say|depict)\W*$", question)
    ):
        return "picture"
    if _EXPLANATION.search(query.text):
        return "explanation"
    return "yes or no" if _YES_OR_NO.search(query.text) else "value"


def topic_of(query: Query) -> list[str]:
    """What a summary or comparison should be about; nothing, if about the whole."""
    return [term for term in terms(query.text) if term not in _ASKING] if query.english or len(query.text) > 12 else []
