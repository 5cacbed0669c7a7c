"""MOG3P (Icke and Rosenberg 2010): evolved formulas that project the data."""
