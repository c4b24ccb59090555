"""HTML, for the pages that the gate serves and for the files that commands write. It needs no NumPy."""
