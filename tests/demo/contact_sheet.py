"""contact_sheet.py FOLDER OUT: puts the demo's pictures side by side, for docs/demo.png."""

import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

HEIGHT, MARGIN, CAPTION = 300, 12, 34
ROWS = [
    {"fractal": "mipmapped uint8x4, all levels", "terrain": "float32, with NaN"},
    {"planet": "cubemap", "smoke": "3D float32"},
]


def main(folder, out):
    sheet = Image.new("RGB", (750 + 3 * MARGIN, len(ROWS) * (HEIGHT + CAPTION) + MARGIN), "#16181d")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for row, captions in enumerate(ROWS):
        x, y = MARGIN, MARGIN + row * (HEIGHT + CAPTION)
        for name, caption in captions.items():
            picture = Image.open(folder / f"{name}.png").convert("RGB")
            picture = picture.resize((picture.width * HEIGHT // picture.height, HEIGHT))
            sheet.paste(picture, (x, y))
            draw.text((x, y + HEIGHT + 6), f"{name}.png: {caption}", "#d8dce4", font)
            x += picture.width + MARGIN
    sheet.save(out, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
