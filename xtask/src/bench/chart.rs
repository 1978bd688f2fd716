//! Draws times as the README's bar chart, in colours that suit a light and a dark page.

use std::path::Path;

use anyhow::Result;

use super::measure::Measurement;
use crate::files::write;

const WIDTH: f64 = 720.0;
const LABEL_WIDTH: f64 = 280.0;
const LONGEST_BAR: f64 = 380.0;
const ROW_HEIGHT: f64 = 20.0;

pub struct Panel {
    title: &'static str,
    bars: Vec<Bar>,
}

pub struct Bar {
    label: &'static str,
    seconds: f64,
    colour: &'static str,
}

impl Panel {
    pub fn new(title: &'static str, mut bars: Vec<Bar>) -> Self {
        bars.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
        Self { title, bars }
    }
}

impl Bar {
    pub fn ours(label: &'static str, measured: Measurement) -> Self {
        Self {
            colour: "#3f9b4b",
            ..Self::theirs(label, measured)
        }
    }

    pub fn theirs(label: &'static str, measured: Measurement) -> Self {
        Self {
            label,
            seconds: measured.seconds,
            colour: "#8c959f",
        }
    }
}

pub fn save(panels: &[Panel], file: Option<&Path>) -> Result<()> {
    match file {
        Some(file) => write(file, draw(panels)),
        None => Ok(()),
    }
}

/// All panels have one scale.
fn draw(panels: &[Panel]) -> String {
    let bars = panels.iter().flat_map(|panel| &panel.bars);
    let longest = bars.map(|bar| bar.seconds).fold(0.0, f64::max);
    let mut shapes = String::new();
    let mut y = 0.0;
    for Panel { title, bars } in panels {
        y += ROW_HEIGHT;
        shapes += &format!("<text x='0' y='{y}' font-weight='bold'>{title}</text>\n");
        for bar in bars {
            y += ROW_HEIGHT;
            shapes += &draw_bar(bar, y, LONGEST_BAR * bar.seconds / longest);
        }
        y += ROW_HEIGHT / 2.0;
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{y}' \
         font-family='sans-serif' font-size='13' fill='#767d86'>\n{shapes}</svg>\n"
    )
}

/// `y` is the baseline of its text.
fn draw_bar(bar: &Bar, y: f64, length: f64) -> String {
    let Bar {
        label,
        seconds,
        colour,
    } = bar;
    let (label_end, top, value_start) = (LABEL_WIDTH - 8.0, y - 12.0, LABEL_WIDTH + length + 6.0);
    format!(
        "<text x='{label_end}' y='{y}' text-anchor='end'>{label}</text>\
         <rect x='{LABEL_WIDTH}' y='{top}' width='{length:.0}' height='15' fill='{colour}'/>\
         <text x='{value_start:.0}' y='{y}'>{seconds:.1} s</text>\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_sorted_and_to_scale() {
        let taking = |seconds| Measurement {
            seconds,
            peak_mib: 0,
        };
        let bars = vec![
            Bar::ours("slow", taking(4.0)),
            Bar::theirs("fast", taking(1.0)),
        ];
        let svg = draw(&[Panel::new("title", bars)]);
        let (fast, slow) = svg.split_once(">slow<").unwrap();
        assert!(fast.contains("width='95'") && fast.contains("1.0 s"));
        assert!(slow.contains("width='380'") && slow.contains("4.0 s"));
    }
}
