"""Writers of sample files. A row has an id, a text, authors and a year."""

import io
import textwrap
import zipfile
import zlib

import docx
import pandas as pd


def write_ris(rows):
    lines = []
    for row in rows:
        lines += ["TY  - JOUR", f"ID  - {row['id']}", *(f"AU  - {name}" for name in row["authors"])]
        lines += [
            "AB  - " + "\n".join(textwrap.wrap(row["text"], 20)),
            f"PY  - {row['year']}///",
            "ER  - ",
            "",
        ]
    return "\n".join(lines)


def write_wos(rows):
    lines = ["FN Sample", "VR 1.0"]
    for row in rows:
        lines += [
            "PT J",
            "AU " + "\n   ".join(row["authors"]),
            "ID KEYWORD",
            "CR Roe J, 1850",
            "   Poe E, 1849",
        ]
        lines += [
            "AB " + "\n   ".join(textwrap.wrap(row["text"], 20)),
            f"PY {row['year']}",
            f"UT {row['id']}",
            "ER",
            "",
        ]
    return "\n".join([*lines, "EF"])


def write_wos_table(rows):
    lines = [f"J\t{'; '.join(row['authors'])}\t{row['text']}\t{row['year']}\t{row['id']}\t" for row in rows]
    return "\n".join(["PT\tAU\tAB\tPY\tUT", *lines, ""])


def write_mallet(rows):
    return "".join(f"{row['id']}\t{row['year']}\t{row['text']}\n" for row in rows)


def write_parquet(rows):
    return pd.DataFrame(rows).to_parquet()


def write_zip(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def write_docx(paragraphs):
    document, stream = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(stream)
    return stream.getvalue()


def write_pdf(pages):
    """A page is its text, None for an image, or the bytes of a deflated content stream."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"",
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        if page is None:
            page = zlib.compress(b"BI /W 1 /H 1 /BPC 8 /CS /G ID x EI")
        elif isinstance(page, str):
            lines = b" ".join(
                b"<%s> Tj T*" % line.encode("cp1252").hex().encode() for line in page.split("\n")
            )
            page = zlib.compress(b"BT /F 10 Tf 12 TL 20 700 Td %s ET" % lines)
        objects.append(b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(page), page))
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
            b"/Contents %d 0 R>>" % len(objects)
        )
    references = b" ".join(b"%d 0 R" % number for number in range(5, len(objects) + 1, 2))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), references)
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % item for item in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"
