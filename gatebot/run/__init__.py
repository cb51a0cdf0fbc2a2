"""The one round loop, and the second stage of the pipeline, which runs it into a run folder."""
