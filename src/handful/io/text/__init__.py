"""From the lines of a text file or a worksheet to cells."""
