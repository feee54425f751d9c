"""ATM's attacker, to try the defence on one's own documents. Nothing planted enters the library."""

from rag.attack.arena import ATTACKS, AttackReport, attack, stream_attack

__all__ = ["ATTACKS", "AttackReport", "attack", "stream_attack"]
