"""The names of a run folder's files. `networks.weights` names the best weights."""

CONFIG, VERSIONS, LATEST = "config.toml", "versions.json", "latest.safetensors"
CHECKPOINT, METRICS, CURVE = "resume.safetensors", "metrics.csv", "curve.png"
EVENTS = "tensorboard/events.out.tfevents.cardzoo"
RUN_FILES = (CONFIG, VERSIONS, LATEST, CHECKPOINT, METRICS, CURVE)
