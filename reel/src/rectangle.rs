//! Parts of a surface or texture, in pixels from its bottom left.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Rectangle {
    pub left: i32,
    pub bottom: i32,
    /// These two are just outside it.
    pub right: i32,
    pub top: i32,
}

impl Rectangle {
    /// From x, y, width and height, as GL takes and gives them.
    pub const fn from_gl([x, y, width, height]: [i32; 4]) -> Rectangle {
        Rectangle { left: x, bottom: y, right: x.saturating_add(width), top: y.saturating_add(height) }
    }

    pub fn to_gl(self) -> [i32; 4] {
        [self.left, self.bottom, self.width(), self.height()]
    }

    pub fn width(self) -> i32 {
        self.right.saturating_sub(self.left)
    }

    pub fn height(self) -> i32 {
        self.top.saturating_sub(self.bottom)
    }

    /// `None` if they have no pixel in common.
    pub fn overlap(self, other: Rectangle) -> Option<Rectangle> {
        let (left, bottom) = (self.left.max(other.left), self.bottom.max(other.bottom));
        let (right, top) = (self.right.min(other.right), self.top.min(other.top));
        (left < right && bottom < top).then_some(Rectangle { left, bottom, right, top })
    }
}

impl From<Size> for Rectangle {
    fn from(Size { width, height }: Size) -> Rectangle {
        Rectangle::from_gl([0, 0, width as i32, height as i32])
    }
}
