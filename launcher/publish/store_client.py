"""Moves files to and from a store for `torchprof`, through the SDK that the job's Python has.

Standard input is a socket. A request is three fields, each ended by a zero byte: the name of a method of
Operations, a URI and a local file. The reply is one such field: "yes", "no", or an error message.
"""

from __future__ import annotations

import asyncio
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = "text/html"


class Fsspec:
    def file_system(self, uri: str) -> Any:
        import fsspec

        return fsspec.core.url_to_fs(uri)[0]

    def read(self, uri: str) -> bytes:
        files = self.file_system(uri)
        files.invalidate_cache()
        return bytes(files.cat_file(uri))

    def write(self, uri: str, file: Path, kind: str) -> None:
        self.file_system(uri).put_file(str(file), uri, **self.content_type(uri, kind))

    def content_type(self, uri: str, kind: str) -> dict[str, Any]:
        """Without a content type, a browser downloads the page instead of showing it."""
        scheme = uri.partition("://")[0]
        if scheme in ("abfs", "abfss", "az"):
            from azure.storage.blob import ContentSettings

            return {"content_settings": ContentSettings(content_type=kind)}
        name = {"s3": "ContentType", "s3a": "ContentType", "gs": "content_type", "gcs": "content_type"}
        return {name[scheme]: kind} if scheme in name else {}

    def version(self, uri: str) -> Any:
        return self.file_system(uri).info(uri, refresh=True)["ETag"] if uri.startswith("s3") else None

    def write_if(self, uri: str, file: Path, version: Any) -> None:
        """Writes only if the object has this version. A version of None requires the object to be absent."""
        files = self.file_system(uri)
        bucket, key, _ = files.split_path(uri)
        condition = {"IfNoneMatch": "*"} if version is None else {"IfMatch": version}
        request = {"Bucket": bucket, "Key": key, "Body": file.read_bytes(), "ContentType": PAGE}
        files.call_s3("put_object", **request, **condition)


class Flytekit(Fsspec):
    def __init__(self) -> None:
        from flytekit import FlyteContextManager

        self.access = FlyteContextManager.current_context().file_access

    def file_system(self, uri: str) -> Any:
        return self.access.get_filesystem_for_path(uri)


class Flyte:
    def __init__(self) -> None:
        import flyte.storage

        self.storage = flyte.storage
        self.loop = asyncio.new_event_loop()

    def read(self, uri: str) -> bytes:
        async def gather() -> bytes:
            return b"".join([piece async for piece in self.storage.get_stream(uri)])

        return self.loop.run_until_complete(gather())

    def write(self, uri: str, file: Path, kind: str) -> None:
        if kind == PAGE:
            work = self.storage.put_stream(file.read_bytes(), to_path=uri, attributes={"Content-Type": kind})
        else:
            work = self.storage.put(str(file), uri)
        self.loop.run_until_complete(work)

    def locate(self, uri: str) -> tuple[Any, str]:
        """Returns the obstore store and key for a URI. Unlike the SDK, obstore has conditional writes."""
        files = self.storage.get_underlying_filesystem(path=uri)
        bucket, key = files._split_path(uri)
        return files._construct_store(bucket), key

    def version(self, uri: str) -> Any:
        store, key = self.locate(uri)
        head = store.head(key)
        return {name: head[name] for name in ("e_tag", "version") if head[name]}

    def write_if(self, uri: str, file: Path, version: Any) -> None:
        store, key = self.locate(uri)
        mode = "create" if version is None else version
        store.put(key, file, mode=mode, attributes={"Content-Type": PAGE}, use_multipart=False)


class Operations:
    def __init__(self, sdk: Fsspec | Flyte) -> None:
        self.sdk = sdk
        self.fetched: bytes | None = None

    def content(self, uri: str) -> bytes | None:
        try:
            return self.sdk.read(uri)
        except FileNotFoundError:
            return None

    def fetch(self, uri: str, file: Path) -> bool:
        """Downloads the object. Returns False if the object does not exist."""
        self.fetched = self.content(uri)
        file.write_bytes(self.fetched or b"")
        return self.fetched is not None

    def replace(self, uri: str, file: Path) -> bool:
        """Replaces the page, or returns False if the task has written to the page since fetch()."""
        try:
            version = None if self.fetched is None else self.sdk.version(uri)
            if self.fetched is not None and self.content(uri) != self.fetched:
                return False
            self.sdk.write_if(uri, file, version)
        except Exception:
            # Either the condition failed, or this store or SDK has no conditional writes.
            return self.content(uri) == self.fetched and self.upload(uri, file)
        return True

    def upload(self, uri: str, file: Path) -> bool:
        self.sdk.write(uri, file, PAGE if file.suffix == ".html" else "application/gzip")
        return True


def load_sdk(wanted: str) -> Fsspec | Flyte:
    sdks: dict[str, type[Fsspec | Flyte]] = {"flyte": Flyte, "flytekit": Flytekit, "fsspec": Fsspec}
    for name, sdk in sdks.items():
        if name == wanted or (not wanted and importlib.util.find_spec(name)):
            return sdk()
    sys.exit("publishing to a URI needs flyte, flytekit or fsspec, and this Python has none of them")


def read_fields() -> Iterator[str]:
    unread = b""
    while piece := os.read(0, 4096):
        *whole, unread = (unread + piece).split(b"\0")
        yield from map(os.fsdecode, whole)


def reply(text: str) -> None:
    os.write(0, text.replace("\0", "").encode(errors="replace") + b"\0")


def main() -> None:
    operations = Operations(load_sdk(sys.argv[1]))
    reply("ready")
    fields = read_fields()
    for operation in fields:
        uri, file = next(fields), Path(next(fields))
        try:
            reply("yes" if getattr(operations, operation)(uri, file) else "no")
        except Exception as error:
            reason = " ".join(str(error).partition("\n\n")[0].split())
            reply(f"{type(error).__name__}: {reason[:500]}")


if __name__ == "__main__":
    main()
