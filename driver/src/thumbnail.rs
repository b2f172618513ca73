//! The small pictures that a recording keeps. The shim and the replay shrink a frame with the same code, so equal
//! frames give equal bytes.

/// The most pixels on a thumbnail's longer side.
const LONGEST_SIDE: u32 = 96;
/// The smallest block of the frame that one pixel stands for. A smaller one would show how a driver rounds an edge.
const SMALLEST_BLOCK: u32 = 4;
/// The most rows and columns of a block that are read, which bounds the game's cost at any resolution.
const MOST_SAMPLES: u32 = 12;

/// Averages square blocks of RGBA pixels. Returns the thumbnail's size, and its RGB pixels in the same order of rows.
pub fn thumbnail(rgba: &[u8], [width, height]: [u32; 2]) -> ([u32; 2], Vec<u8>) {
    let block = width.max(height).div_ceil(LONGEST_SIDE).max(SMALLEST_BLOCK);
    let size = [width, height].map(|side| side.div_ceil(block));
    let (step, block, width) = (block.div_ceil(MOST_SAMPLES) as usize, block as usize, width.max(1) as usize);
    let mut rgb = Vec::with_capacity(3 * size[0] as usize * size[1] as usize);
    for band in rgba.as_chunks::<4>().0.chunks(width * block) {
        // Red, green, blue and the number of samples, 16 bits each.
        let mut sums = vec![0u64; size[0] as usize];
        for row in band.chunks(width).step_by(step) {
            for (sum, pixels) in sums.iter_mut().zip(row.chunks(block)) {
                for &[red, green, blue, _] in pixels.iter().step_by(step) {
                    *sum += u64::from(red) | u64::from(green) << 16 | u64::from(blue) << 32 | 1 << 48;
                }
            }
        }
        for sum in sums {
            let count = (sum >> 48).max(1);
            rgb.extend([0, 16, 32].map(|shift| (((sum >> shift & 0xffff) + count / 2) / count) as u8));
        }
    }
    (size, rgb)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_averaged_and_those_at_the_edge_only_over_what_they_cover() {
        let row = [[0, 10, 255, 7], [100, 10, 255, 7], [0, 10, 255, 7], [100, 10, 255, 7], [200, 0, 0, 7]];
        assert_eq!(thumbnail(&row.as_flattened().repeat(3), [5, 3]), ([2, 1], vec![50, 10, 255, 200, 0, 0]));
    }

    #[test]
    fn a_large_white_frame_stays_white() {
        assert_eq!(thumbnail(&vec![255; 4 * 1152 * 2304], [1152, 2304]), ([48, 96], vec![255; 3 * 48 * 96]));
    }
}
