"""Reading of Excel and OpenDocument workbooks, and writing of xlsx."""
