"""Code that runs in the harness's Python, as `benchgate_agent`. That may be Python 3.8, without benchgate."""
