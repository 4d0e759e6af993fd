//! A bitmap with smooth lines and text. Lengths are in points, from the upper left.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};
use tiny_skia::{
    Color, ColorU8, FillRule, LineJoin, Paint, Path, PathBuilder, Pixmap, PixmapPaint, Stroke, StrokeDash,
    Transform,
};

use crate::colours::{BLACK, Rgb};

/// Pixels to a point, for screens of high density and for print.
pub(crate) const DENSITY: f64 = 2.0;

static FONT: LazyLock<FontRef<'static>> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("a built-in font"));

/// The least and the greatest x, and then y.
pub(crate) type Frame = [[f64; 2]; 2];

/// Opaque throughout.
pub(crate) struct Canvas {
    pixmap: Pixmap,
    /// The pixel of the whole picture at which this part of it starts.
    origin: [f64; 2],
}

/// A line of text, laid out.
pub(crate) struct Text {
    glyphs: Vec<Glyph>,
    size: f64,
    pub width: f64,
}

impl Text {
    pub fn new(text: &str, size: f64) -> Self {
        let (font, mut end) = (FONT.as_scaled((size * DENSITY) as f32), 0.0);
        let mut glyphs: Vec<Glyph> = Vec::new();
        for mut glyph in text.chars().map(|letter| font.scaled_glyph(letter)) {
            end += glyphs.last().map_or(0.0, |last| font.kern(last.id, glyph.id));
            glyph.position = point(end, 0.0);
            end += font.h_advance(glyph.id);
            glyphs.push(glyph);
        }
        Self { glyphs, size, width: f64::from(end) / DENSITY }
    }

    /// Smaller, if it would be wider than `room`.
    pub fn within(text: &str, size: f64, room: f64) -> Self {
        Self::new(text, size * (room / Self::new(text, size).width).min(1.0))
    }
}

fn ink([red, green, blue]: Rgb, opacity: f64) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, (255.0 * opacity) as u8);
    paint
}

/// Through those of the points that are finite.
fn path(points: impl IntoIterator<Item = [f64; 2]>) -> Option<Path> {
    let mut builder = PathBuilder::new();
    for [x, y] in points.into_iter().filter(|point| point.iter().all(|at| at.is_finite())) {
        let extend = if builder.is_empty() { PathBuilder::move_to } else { PathBuilder::line_to };
        extend(&mut builder, x as f32, y as f32);
    }
    builder.finish()
}

impl Canvas {
    pub fn new(frame: Frame) -> Self {
        let [across, down] = frame.map(|ends| ends.map(|end| (end * DENSITY).round()));
        let [width, height] = [across, down].map(|[low, high]| ((high - low) as u32).max(1));
        let mut pixmap = Pixmap::new(width, height).expect("a figure is of a modest size");
        pixmap.fill(Color::WHITE);
        Self { pixmap, origin: [across[0], down[0]] }
    }

    pub fn size(&self) -> [usize; 2] {
        [self.pixmap.width(), self.pixmap.height()].map(|side| side as usize)
    }

    /// Row after row.
    pub fn pixels(&self) -> Vec<Rgb> {
        self.pixmap.pixels().iter().map(|pixel| [pixel.red(), pixel.green(), pixel.blue()]).collect()
    }

    /// Copies a part of the picture into the whole.
    pub fn paste(&mut self, part: &Self) {
        let [x, y] = part.origin.map(|at| at as i32);
        let paint = PixmapPaint { blend_mode: tiny_skia::BlendMode::Source, ..Default::default() };
        self.pixmap.draw_pixmap(x, y, part.pixmap.as_ref(), &paint, Transform::identity(), None);
    }

    fn transform(&self) -> Transform {
        let [x, y] = self.origin.map(|at| -at as f32);
        Transform::from_scale(DENSITY as f32, DENSITY as f32).post_translate(x, y)
    }

    /// Gives each pixel of a frame the colour at its centre, if there is one.
    pub fn paint(&mut self, frame: Frame, colour: impl Fn([f64; 2]) -> Option<Rgb>) {
        let (size, origin) = (self.size(), self.origin);
        let [columns, rows] = [0, 1].map(|axis| {
            let edge = |at: f64| (((at * DENSITY).round() - origin[axis]) as usize).min(size[axis]);
            edge(frame[axis][0])..edge(frame[axis][1])
        });
        let pixels = self.pixmap.pixels_mut();
        for place in rows.flat_map(|y| columns.clone().map(move |x| [x, y])) {
            if let Some([red, green, blue]) =
                colour([0, 1].map(|k| (place[k] as f64 + 0.5 + origin[k]) / DENSITY))
            {
                pixels[place[1] * size[0] + place[0]] =
                    ColorU8::from_rgba(red, green, blue, 255).premultiply();
            }
        }
    }

    fn fill(&mut self, path: Option<Path>, paint: &Paint<'_>) {
        if let Some(path) = path {
            self.pixmap.fill_path(&path, paint, FillRule::Winding, self.transform(), None);
        }
    }

    pub fn polygon(&mut self, corners: impl IntoIterator<Item = [f64; 2]>, colour: Rgb, opacity: f64) {
        self.fill(path(corners), &ink(colour, opacity));
    }

    pub fn dot(&mut self, [x, y]: [f64; 2], radius: f64, colour: Rgb) {
        self.fill(PathBuilder::from_circle(x as f32, y as f32, radius as f32), &ink(colour, 1.0));
    }

    pub fn stroke(&mut self, points: &[[f64; 2]], width: f32, is_dashed: bool, colour: Rgb) {
        let dash = StrokeDash::new(vec![5.5, 3.5], 0.0).filter(|_| is_dashed);
        let stroke = Stroke { width, dash, line_join: LineJoin::Bevel, ..Stroke::default() };
        if let Some(path) = path(points.iter().copied()) {
            self.pixmap.stroke_path(&path, &ink(colour, 1.0), &stroke, self.transform(), None);
        }
    }

    /// A crisp line along an axis, or a filled box.
    pub fn rule(&mut self, frame: Frame) {
        self.paint(frame.map(|[low, high]| [low - 0.5, high + 0.5]), |_| Some(BLACK));
    }

    pub fn outline(&mut self, [across, down]: Frame) {
        (0..2).for_each(|side| self.rule([across, [down[side]; 2]]));
        (0..2).for_each(|side| self.rule([[across[side]; 2], down]));
    }

    /// Text on white that has `share` of its width before `at`, which is at half its digits' height.
    pub fn write(&mut self, text: Text, at: [f64; 2], share: f64) {
        self.write_along(text, at, share, [1.0, 0.0]);
    }

    /// Centred text that reads upward.
    pub fn write_upward(&mut self, text: Text, at: [f64; 2]) {
        self.write_along(text, at, 0.5, [0.0, -1.0]);
    }

    fn write_along(&mut self, text: Text, [x, y]: [f64; 2], share: f64, [cosine, sine]: [f64; 2]) {
        for glyph in text.glyphs.into_iter().filter_map(|glyph| FONT.outline_glyph(glyph)) {
            let corner = glyph.px_bounds().min;
            glyph.draw(|right, down, cover| {
                let right = f64::from(corner.x + right as f32) / DENSITY - share * text.width;
                let down = f64::from(corner.y + down as f32) / DENSITY + 0.31 * text.size;
                let at = [x + cosine * right - sine * down, y + sine * right + cosine * down];
                // So few greys fit into a palette.
                let grey = 255 - 15 * (15.0 * cover.min(1.0)).round() as u8;
                self.paint(at.map(|at| [at, at + 1.0 / DENSITY]), |_| (grey < 255).then_some([grey; 3]));
            });
        }
    }
}
