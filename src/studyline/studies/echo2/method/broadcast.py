"""A snapshot in checksummed chunks, and sending them over one hop while they are still arriving."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from hashlib import sha256
from typing import Self

from studyline.studies.echo2.method.capacity import IN_FLIGHT, bytes_per_second
from studyline.studies.echo2.settings import Links

_ATTEMPTS = 3
_CREDIT_SECONDS = 0.002  # a sleep overshoots, which would otherwise lower the bandwidth with each chunk


class WorkerError(Exception):
    """A worker is gone, or cannot do what it was asked."""


class Assembly:
    """One version, as far as it has come. It holds only chunks that match the learner's checksums."""

    def __init__(self, version: int, checksums: Sequence[bytes]) -> None:
        self.version, self.checksums = version, list(checksums)
        self._chunks: dict[int, bytes] = {}
        self._arrived = [asyncio.Event() for _ in checksums]

    @classmethod
    def of(cls, version: int, snapshot: bytes, links: Links) -> Self:
        size = links.chunk_kb * 1000
        chunks = [snapshot[start : start + size] for start in range(0, len(snapshot), size)]
        whole = cls(version, [sha256(chunk).digest() for chunk in chunks])
        for index, chunk in enumerate(chunks):
            whole._hold(index, chunk)
        return whole

    def accept(self, index: int, chunk: bytes) -> bool:
        if is_sound := sha256(chunk).digest() == self.checksums[index]:
            self._hold(index, chunk)
        return is_sound

    def missing(self) -> list[int]:
        return [index for index in range(len(self.checksums)) if index not in self._chunks]

    async def chunk(self, index: int) -> bytes:
        await self._arrived[index].wait()
        return self._chunks[index]

    def snapshot(self) -> bytes:
        if self.missing():
            raise WorkerError(f"it lacks part of version {self.version}")
        return b"".join(self._chunks[index] for index in range(len(self.checksums)))

    def _hold(self, index: int, chunk: bytes) -> None:
        self._chunks[index] = chunk
        self._arrived[index].set()


class Link:
    """A bandwidth that transfers share in the order in which they ask."""

    def __init__(self, mbit: float | None) -> None:
        self._speed, self._free = bytes_per_second(mbit), 0.0

    def reserve(self, size: int) -> float:
        """The seconds until so many more bytes will have passed."""
        now = asyncio.get_running_loop().time()
        self._free = max(self._free, now - _CREDIT_SECONDS) + size / self._speed
        return self._free - now


async def send(
    source: Assembly, indices: Sequence[int], put: Callable[[int, bytes], Awaitable[bool]], uplink: Link, links: Links
) -> None:
    """Returns once the receiver has accepted every chunk. One that it refuses is sent again."""
    downlink, window = Link(links.worker_mbit), asyncio.Semaphore(IN_FLIGHT)
    latency = links.latency_ms / 1000

    async def transmit(chunk: bytes) -> None:
        await asyncio.sleep(max(uplink.reserve(len(chunk)), downlink.reserve(len(chunk))))

    async def deliver(index: int, chunk: bytes) -> None:
        for _ in range(_ATTEMPTS):
            await asyncio.sleep(latency)
            if await put(index, chunk):
                asyncio.get_running_loop().call_later(latency, window.release)
                return
            await transmit(chunk)
        raise WorkerError(f"a chunk failed its checksum {_ATTEMPTS} times")

    try:
        async with asyncio.TaskGroup() as deliveries:
            for index in indices:
                await window.acquire()
                await transmit(chunk := await source.chunk(index))
                deliveries.create_task(deliver(index, chunk))
    except* WorkerError as errors:
        raise errors.exceptions[0] from None
