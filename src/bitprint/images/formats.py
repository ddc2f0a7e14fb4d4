"""The file formats that are read, and the picture formats that are not."""

import re

# Only these decoders see users' bytes: some of Pillow's others start external programs.
PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF", "JPEG2000")
ONE_PAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .webp .avif .bmp .gif .ppm .pgm .pbm .pnm .heic .heif "  # noqa: SIM905
    ".jp2 .j2k .j2c .jpf .jpx".split()
)
SUFFIXES = ONE_PAGE_SUFFIXES | {".tif", ".tiff", ".pdf"}
UNREAD_FORMATS = {
    "SVG": ".svg .svgz",
    "PostScript": ".eps .ps",
    "Illustrator": ".ai",
    "CorelDRAW": ".cdr",
    "Windows metafile": ".wmf .emf",
    "Photoshop": ".psd .psb",
    "GIMP": ".xcf",
    "JPEG XL": ".jxl",
    "JPEG XR": ".jxr .wdp",
    "DjVu": ".djvu .djv",
    "DICOM": ".dcm",
    "OpenEXR": ".exr",
    "ICO": ".ico .icns",
    "TGA": ".tga",
    "PCX": ".pcx",
    "DDS": ".dds",
    "QOI": ".qoi",
    "camera raw": ".dng .cr2 .cr3 .crw .nef .nrw .arw .orf .rw2 .raf .pef .srw",
}
UNREAD_SUFFIXES = {suffix: name for name, suffixes in UNREAD_FORMATS.items() for suffix in suffixes.split()}
UNREAD_SIGNATURES = {
    "SVG": rb"(?s).{0,1000}?<svg[\s>]",
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "Photoshop": rb"8BPS",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "DjVu": rb"AT&TFORM",
}
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def is_pdf(start: bytes) -> bool:
    """Whether a file that starts so is a PDF. Some web servers put blank lines or a byte order mark first."""
    return start[:1024].lstrip(b"\xef\xbb\xbf\0 \t\r\n").startswith(b"%PDF-")


def is_tiff(start: bytes) -> bool:
    """Whether a file that starts so is a TIFF or a BigTIFF."""
    return start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"))


def is_heic(start: bytes) -> bool:
    """Whether a file that starts so is HEIC, which shares its container with AVIF."""
    return start[4:8] == b"ftyp" and start[8:12] in HEIC_BRANDS and b"avif" not in start[8:32]


def unread_format(start: bytes) -> str | None:
    """The name of the format of a file that starts so, if it is a well-known one that is not read."""
    return next((name for name, signature in UNREAD_SIGNATURES.items() if re.match(signature, start)), None)


def unread_message(name: str) -> str:
    """What to tell someone who has a picture in that format."""
    return f"{name} files are not read; export it as PNG or JPEG"
