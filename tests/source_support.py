"""Writes small files of each format, and reads them back."""

import io
import zipfile
import zlib

from chatbot.sources.options import ReadOptions
from chatbot.sources.reading import read_sources

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read_file(folder, name, content, **options):
    (source,) = read_sources([write(folder, {name: content}) / name], ReadOptions(**options))
    return source


def answers(source):
    found = {entry.context if len(entry.context) > 1 else entry.question: entry.reply for entry in source.entries}
    assert len(found) == len(source.entries)
    return found


def notes(source):
    return "\n".join(source.notes)


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def run(text, *properties):
    marks = "".join(f"<w:{name}/>" for name in properties)
    return f'<w:r><w:rPr>{marks}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, style=""):
    styled = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{styled}{''.join(each if each.startswith('<') else run(each) for each in runs)}</w:p>"


def docx(*body):
    """The relationship `link` leads to https://example.com/map."""
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="{key}"><w:name w:val="{name}"/></w:style>'
        for key, name in {"2": "heading 2", "a3": "Title", "TOC1": "toc 1", "Dot": "List Bullet"}.items()
    )
    return zipped({
        "word/document.xml": f'<w:document xmlns:w="{WORD}" xmlns:r="{RELATIONS}"><w:body>{"".join(body)}</w:body>'
        "</w:document>",
        "word/styles.xml": f'<w:styles xmlns:w="{WORD}">{styles}</w:styles>',
        "word/_rels/document.xml.rels": '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/'
        f'relationships"><Relationship Id="link" Type="{RELATIONS}/hyperlink" Target="https://example.com/map"/>'
        "</Relationships>",
    })  # fmt: skip


def pdf(*pages):
    """A page is a list of (font, size, height, text) and perhaps an address that the line links to, or raw bytes."""
    names = {"R": "Helvetica", "B": "Helvetica-Bold", "C": "Courier"}
    fonts = "".join(f"/{key} <</Type /Font /Subtype /Type1 /BaseFont /{name}>>" for key, name in names.items())
    kids = " ".join(f"{3 + 2 * place} 0 R" for place in range(len(pages)))
    objects = [b"<</Type /Catalog /Pages 2 0 R>>", f"<</Type /Pages /Count {len(pages)} /Kids [{kids}]>>".encode()]
    for page in pages:
        lines = [] if isinstance(page, bytes) else page
        drawn = "".join(f"BT /{font} {size} Tf 72 {y} Td ({text}) Tj ET\n" for font, size, y, text, *_ in lines)
        links = "".join(
            f"<</Subtype /Link /Rect [72 {y - 2} 540 {y + size}] /A <</S /URI /URI ({address[0]})>>>>"
            for _, size, y, _, *address in lines
            if address
        )
        stream = zlib.compress(drawn.encode() if lines else bytes(page), 1)
        objects += [
            f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources <</Font <<{fonts}>>>> /Annots [{links}] "
            f"/Contents {len(objects) + 2} 0 R>>".encode(),
            b"<</Length %d /Filter /FlateDecode>>\nstream\n%s\nendstream" % (len(stream), stream),
        ]
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return data + table + b"trailer\n<</Size %d /Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(data))
