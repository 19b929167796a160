"""The course's questions. A notebook asks one by name, so that its cell does not show the answer."""

from pmxnoise.lessons.exercises import studies, tables

__all__ = ["studies", "tables"]
