"""Formulas and their schema in other languages: a file for each."""

from typing import Literal

Language = Literal["python", "sql", "excel", "r", "c", "latex"]
