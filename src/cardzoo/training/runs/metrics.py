"""A run's measurements as a CSV file, TensorBoard events and a learning curve."""

import csv
import io
from dataclasses import asdict, dataclass, fields

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from cardzoo.training.runs.curves import Curve, draw_curves


@dataclass(frozen=True)
class Measurement:
    """The strength on the selection deals at one point of a run, and the losses of the update before it."""

    steps: int
    seconds: float
    points: float
    points_low: float
    points_high: float
    win_rate: float
    cut_short: float
    policy_loss: float
    value_loss: float
    entropy: float
    # Older runs did not measure these.
    approx_kl: float = 0.0
    clip_fraction: float = 0.0
    explained_variance: float = 0.0


def as_csv(measurements: list[Measurement]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, [field.name for field in fields(Measurement)])
    writer.writeheader()
    writer.writerows({name: round(value, 5) for name, value in asdict(row).items()} for row in measurements)
    return text.getvalue().encode()


def as_events(measurements: list[Measurement], started: float) -> bytes:
    # TensorBoard's own writers append from a thread, where a full disk would end in a traceback.
    file = io.BytesIO()
    writer = RecordWriter(file)
    writer.write(Event(wall_time=started, file_version="brain.Event:2").SerializeToString())
    for row in measurements:
        event = Event(wall_time=started + row.seconds, step=row.steps)
        for name, value in asdict(row).items():
            event.summary.value.add(tag=name, simple_value=value)
        writer.write(event.SerializeToString())
    return file.getvalue()


def as_curve(measurements: list[Measurement], title: str, algo: str, opponent: str) -> bytes:
    steps, points = [row.steps for row in measurements], [row.points for row in measurements]
    band = [[row.points_low, row.points_high] for row in measurements]
    return draw_curves([Curve(algo, opponent, steps, points, band)], title, "deals")
