"""Formulas and their schema in other languages: one small file a target."""

from typing import Literal

Language = Literal["python", "sql", "excel", "r", "c", "latex"]
