"""What a source speaks of. Two values can be in conflict only if they are of one thing, at one time."""

from dataclasses import dataclass, field

from rag.language.measures import are_other_parts, parts_of_year
from rag.language.numbers import YEAR, years
from rag.language.words import is_english
from rag.models.registry import Models
from rag.records import Candidate, Evidence
from rag.retrieve.scope import Scope
from rag.verify.conditions import missing_names
from rag.verify.equivalence import kind_of, overlap

ALIKE = 0.5  # the overlap from which two sentences say the same kind of thing
TITLE_CHARS = 100
FORECAST = "This is a prediction."


def frame_of(candidate: Candidate) -> str:
    """Its cited words, without the value."""
    return candidate.citations[0].text.replace(candidate.short or "\0", " ")


@dataclass
class Subjects:
    scope: Scope
    models: Models
    _forecasts: dict[str, bool] = field(default_factory=dict)

    def _title(self, place: Evidence) -> str:
        """The short lines that open its document."""
        opening = (line for hit in self.scope.on_page(place.doc_id, 1)[:4] for line in hit.element.text.split("\n"))
        return "\n".join(line for line in opening if len(line) < TITLE_CHARS and line[-1:] not in ".。")

    def edition(self, candidate: Candidate) -> int | None:
        """The year of its document, for a figure that gives no year of its own."""
        place = candidate.citations[0]
        if years(place.text) or kind_of(candidate.short or "") != "number":
            return None
        return max(years(self._title(place)), default=None)

    def are_other_editions(self, one: Candidate, other: Candidate) -> bool:
        return len({self.edition(one), self.edition(other)} - {None}) == 2

    def _is_forecast(self, text: str) -> bool:
        text = YEAR.sub("2005", text)  # any year since the judge was trained is the future to it
        if text not in self._forecasts:
            self._forecasts[text] = is_english(text) and self.models.entailment().judge([(text, FORECAST)])[0][0] > 0.5
        return self._forecasts[text]

    def _has_own_name(self, one: Candidate, other: Candidate) -> bool:
        ours, theirs = one.citations[0], other.citations[0]
        return bool(missing_names(f"- {frame_of(one)} - {ours.section}", f"{other.context} {self._title(theirs)}"))

    def differ(self, one: Candidate, other: Candidate) -> bool:
        """The same fact for another period or subject, or a forecast beside what happened."""
        frames = frame_of(one), frame_of(other)
        if self.are_other_editions(one, other) or are_other_parts(*map(parts_of_year, frames)):
            return True
        if overlap(*frames) > ALIKE:
            dates = [set(years(frame)) for frame in frames]
            if all(dates) and not dates[0] & dates[1]:
                return True
            if self._has_own_name(one, other) and self._has_own_name(other, one):
                return True
        texts = one.citations[0].text, other.citations[0].text
        return kind_of(one.short or "") == "number" and self._is_forecast(texts[0]) != self._is_forecast(texts[1])
