"""What the server has drawn for one page, until that page fetches it."""

import threading

Updates = dict[str, object]  # a panel's HTML by its name, or an instruction to the page's script


class Outbox:
    def __init__(self) -> None:
        self.running = 0  # actions that may still draw something
        self._updates: Updates = {}
        self._changed = threading.Condition()

    def post(self, updates: Updates) -> None:
        """A panel that has not been fetched yet is replaced."""
        with self._changed:
            self._updates |= updates
            self._changed.notify_all()

    def count(self, change: int) -> None:
        with self._changed:
            self.running += change
            self._changed.notify_all()

    def take(self, seconds: float, is_busy: bool) -> tuple[Updates, bool]:
        """What there is, waiting a little if more is to come; and whether any action is still running."""
        with self._changed:
            self._changed.wait_for(lambda: self._updates or not (self.running or is_busy), seconds)
            updates, self._updates = self._updates, {}
            return updates, self.running > 0
