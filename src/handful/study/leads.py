"""Whether one model is ahead of another on the same held-out rows."""

import pandas as pd

from handful.measures.intervals import Estimate
from handful.study.kinds.base import HeldOut

AHEAD, BEHIND, UNCLEAR = "ahead", "behind", "cannot tell"


def leads(own: HeldOut, other: HeldOut) -> pd.DataFrame:
    """By measure: the other's score, the `lead` over it with its interval, and a verdict."""
    records = {}
    for name, mean in other.means.items():
        lead = own.design.difference(own.means[name], mean)
        records[name] = (mean.value, *lead, verdict(lead))
    columns = ["other", "lead", "low", "high", "verdict"]
    return pd.DataFrame(records.values(), pd.Index(records, name="measure"), columns)


def verdict(lead: Estimate) -> str:
    return AHEAD if lead.low > 0 else BEHIND if lead.high < 0 else UNCLEAR
