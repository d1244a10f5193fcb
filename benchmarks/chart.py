"""Draws the workloads' speeds in docs/performance.md as docs/performance.svg."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
ROW = re.compile(r"^\| (W[\w.]+) +\|[ \d.]+\|[ \d.]+\|[^|]+\| +([\d.]+) \|", re.MULTILINE)
LEFT, TOP, LINE, UNIT = 110, 34, 20, 260


def bar(index: int, name: str, speed: float) -> str:
    y, width = TOP + index * LINE, round(speed * UNIT)
    return (f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{name}</text>'
            f'<rect x="{LEFT}" y="{y}" width="{width}" height="15" fill="{"#d95f02" if speed < 1 else "#1b7fb5"}"/>'
            f'<text x="{LEFT + max(width, UNIT) + 6}" y="{y + 12}">{speed:.2f}</text>')


def main() -> None:
    rows = [(name, float(speed)) for name, speed in ROW.findall((DOCS / "performance.md").read_text(encoding="utf-8"))]
    width, height = LEFT + round(max(speed for _, speed in rows) * UNIT) + 50, TOP + len(rows) * LINE + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
        'font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        *(bar(index, name, speed) for index, (name, speed) in enumerate(rows)),
        f'<path d="M{LEFT + UNIT} {TOP - 8}V{height - 6}" stroke="black"/>',
        f'<text x="{LEFT + UNIT}" y="{TOP - 14}" text-anchor="middle">the best peer\'s speed</text>',
        "</svg>\n",
    ]
    (DOCS / "performance.svg").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
