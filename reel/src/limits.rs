//! The most that a file may ask of its reader. Each is far above what a game brings.

pub const MAX_BLOB_BYTES: usize = 1 << 30;
/// The other chunks, decompressed. The index takes about 50 bytes a frame.
pub const MAX_HEADER_BYTES: usize = 32 << 20;
pub const MAX_CALL_CHUNK_BYTES: usize = 8 << 20;
pub const MAX_THUMBNAIL_BYTES: usize = 1 << 20;
pub const MAX_INDEX_BYTES: usize = 1 << 30;
/// A frame is held in memory whole, with a blob that it repeats only once.
pub const MAX_FRAME_CALLS: u64 = 50_000_000;
pub const MAX_FRAME_BYTES: u64 = 16 << 30;
/// Of a window or a pbuffer, in pixels.
pub const MAX_SIDE: u32 = 16384;

pub(crate) fn frame_fits(calls: u64, data_bytes: u64) -> anyhow::Result<()> {
    anyhow::ensure!(calls <= MAX_FRAME_CALLS, "it is over the limit of {MAX_FRAME_CALLS} calls");
    anyhow::ensure!(data_bytes <= MAX_FRAME_BYTES, "it is over the limit of {} GiB of data", MAX_FRAME_BYTES >> 30);
    Ok(())
}
