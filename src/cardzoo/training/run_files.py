"""The names of a run folder's files, for use without the `train` extra. `agents.weights` names the best."""

CONFIG, VERSIONS, LATEST = "config.toml", "versions.json", "latest.safetensors"
CHECKPOINT, METRICS, CURVE = "resume.safetensors", "metrics.csv", "curve.png"
RUN_FILES = (CONFIG, VERSIONS, LATEST, CHECKPOINT, METRICS, CURVE)
