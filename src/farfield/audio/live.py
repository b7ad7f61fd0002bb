"""Sound as it arrives: from a pipe or a sound device, in (channels, samples) blocks."""

import logging
import queue
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from typing import Any

import numpy as np

from farfield.errors import FarfieldError, listed, optional
from farfield.types import Real

log = logging.getLogger("farfield")

_BLOCK_S = 0.04
_LATE_S, _LOST_S = 2.0, 30.0
_STALLED_S = 5.0


def pcm_blocks(pipe: BufferedIOBase, channels: int) -> Iterator[Real]:
    """Interleaved little-endian 16-bit samples, each block as soon as it is there."""
    held, fresh = b"", True
    while data := pipe.read1(1 << 18):
        held += data
        if fresh and held[:4] in (b"RIFF", b"RF64", b"fLaC", b"OggS"):
            raise FarfieldError(
                "the input starts with a file's header, which would shift the channels: "
                "pipe raw samples, as with 'arecord -t raw'"
            )
        fresh = False
        whole = len(held) - len(held) % (2 * channels)
        yield np.frombuffer(held[:whole], "<i2").reshape(-1, channels).T
        held = held[whole:]


def _sounddevice() -> Any:
    try:
        return optional("sounddevice", extra="live", purpose="listening to a device")
    except OSError as error:
        raise FarfieldError(
            f"listening to a device needs the PortAudio library ({error})"
        ) from error


@dataclass(frozen=True)
class Device:
    name: str
    index: int
    channels: int
    rate: int

    @classmethod
    def find(cls, name: str | None, channels: int | None, rate: int | None) -> "Device":
        """An input by its number or part of its name. By default the system's."""
        library = _sounddevice()
        try:
            found = library.query_devices(int(name) if name and name.isdecimal() else name, "input")
        except (ValueError, library.PortAudioError) as error:
            inputs = (d for d in library.query_devices() if d["max_input_channels"])
            known = listed(f"{each['index']} {each['name']}" for each in inputs) or "none"
            raise FarfieldError(
                f"cannot listen to {name or 'the default device'} ({error}); inputs: {known}"
            ) from error
        # Sound servers offer dozens of channels, whatever is behind them.
        offered = found["max_input_channels"] if found["max_input_channels"] <= 16 else 1
        return cls(
            found["name"],
            found["index"],
            channels or offered,
            rate or round(found["default_samplerate"]),
        )

    def blocks(self) -> Iterator[Real]:
        """Without end. Sound that we drop comes as silence, so that times stay right."""
        library, size = _sounddevice(), round(_BLOCK_S * self.rate)
        waiting: queue.SimpleQueue[tuple[Real | None, bool]] = queue.SimpleQueue()

        def arrived(samples: Real, frames: int, time: object, status: Any) -> None:
            kept = waiting.qsize() * _BLOCK_S < _LOST_S
            waiting.put((samples.T.copy() if kept else None, status.input_overflow or not kept))

        try:
            with library.InputStream(
                self.rate, size, self.index, self.channels, "float32", callback=arrived
            ):
                yield from self._delivered(waiting, np.zeros((self.channels, size), np.float32))
        except library.PortAudioError as error:
            raise FarfieldError(
                f"cannot hear {self.channels} channels of {self.name} at {self.rate} Hz: {error}"
            ) from error

    def _delivered(
        self, waiting: queue.SimpleQueue[tuple[Real | None, bool]], silence: Real
    ) -> Iterator[Real]:
        late = losing = False
        while True:
            try:
                block, lost = waiting.get(timeout=_STALLED_S)
            except queue.Empty:
                raise FarfieldError(f"{self.name} has stopped delivering sound") from None
            behind_s = waiting.qsize() * _BLOCK_S
            if behind_s > _LATE_S and not late:
                log.warning(
                    f"{behind_s:.0f} s behind {self.name}: a lighter --front-end or fewer "
                    "channels would keep up"
                )
            if lost and not losing:
                log.warning(f"sound from {self.name} was lost, since listening fell behind")
            late, losing = behind_s > (_LATE_S / 4 if late else _LATE_S), lost
            yield silence if block is None else block
