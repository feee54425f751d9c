"""Takes a question apart into what is asked, of what, and for when."""

import re
from dataclasses import dataclass

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"(?:(?:the )?(?:fiscal|financial|calendar|years?|end(?:ed|ing)?(?: of)?|q[1-4]|\d{{1,2}}(?:st|nd"
    rf"|rd|th)?,?|{_MONTH}|of|both) )*"
    r"(?:(?:FY ?|F)?(?:19|20)\d\d|FY ?\d\d)(?![\d%])年?"
)
PERIOD = re.compile(
    rf"(?i)(?:\b(?:in|for|from|between|during|as (?:of|at)|at|on|over|across|of) )?{_DATE}"
    r"(?:(?:,? (?:and|to|from|through|versus|vs\.?|(?:as )?compared (?:to|with)) |, ?"
    rf"| ?[-–/] ?){_DATE})*(?:,? respectively)?"
)
_LEAD = re.compile(
    r"(?i)^(?:(?:in|for|at) )?(?:what|which|who|where|when|why|how(?: much| many| long| large| big)?)\b(?:'s)?"
    r"(?: (?:\w+ ){0,2}?(?:is|are|was|were|did|does|do|has|have|had))? ?"
)
_OPERATION = re.compile(
    r"(?i)^(?:the )?(?:(?:percent(?:age)?|%|average|annual|absolute|nominal|respective"
    r"|caused(?: the)?|an? (?:higher|lower|larger|smaller)) )*"
    r"(?:(?:change|increase ?/ ?\(?decrease\)?|increase|decrease|difference|growth|sum|amounts?"
    r"|values?) (?:in|of|for) )*"
)
_TAIL = re.compile(
    r"(?i)\s(?:(?:the )?(?:largest|highest|lowest|smallest|larger|higher|lower|smaller)\W*$|(?:more"
    r"|less|greater) than|exceed|above|below"
    r"|(?:to )?(?:increase|decrease|change|rise|fall|grow)\W*$)"
)
NAME = re.compile(r"(?<=\s)[A-ZÀ-Þ][\w'’&-]*(?:(?: (?:of|the|de|von|van))? [A-ZÀ-Þ\d][\w'’&-]*)*")


@dataclass(frozen=True)
class Frame:
    text: str
    period: str
    subject: str  # a stretch of the text

    @property
    def names(self) -> list[str]:
        return [re.sub(r"['’]s$", "", name) for name in NAME.findall(PERIOD.sub("", self.text))]

    def with_period(self, period: str) -> str:
        if (period[0].isdigit() and self.text.isascii()) or period.lower().startswith(("fy", "fiscal")):
            period = f"in {period}"
        period = (
            period[0].lower() + period[1:]
            if period.split()[0].istitle() and not re.match(_MONTH, period.lower())
            else period
        )
        if self.period:
            return self.text.replace(self.period, period, 1)
        return self.followed_by(period) if self.text.isascii() or " " in self.text else period + self.text

    def with_subject(self, subject: str) -> str:
        return self.text.replace(self.subject, subject, 1) if self.subject else self.followed_by(subject)

    def followed_by(self, words: str) -> str:
        return f"{self.text.rstrip('?？. ')} {words}?"


def frame_of(question: str) -> Frame:
    periods = [match[0].strip() for match in PERIOD.finditer(question)]
    period = max(periods, key=len, default="")
    pieces = question.rstrip("?？. ").split(period) if period else [question.rstrip("?？. ")]
    subjects = []
    for piece in pieces:
        rest = _OPERATION.sub("", _LEAD.sub("", piece.strip(" ,")))
        subjects.append(re.sub(r"(?i)^the ", "", _TAIL.split(rest)[0]).strip(" ,"))
    return Frame(question, period, max(subjects, key=len))
