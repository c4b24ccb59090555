"""HTML, for the pages that the gate serves and the files that commands write. It loads no NumPy."""
