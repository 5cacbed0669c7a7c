"""SBB (Doucette, Lichodzijewski and Heywood 2009): coevolved teams of programs that bid."""
