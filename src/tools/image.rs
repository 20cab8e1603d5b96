//! Image files, checked before a model gets them: one that a server refuses would spoil every later request.

use anyhow::{Context, ensure};
use base64::prelude::*;
use bstr::ByteSlice;
use imagesize::ImageType;

use crate::providers::Image;

/// The strictest server takes 5 MB of base64, and 8000 pixels a side.
const MAX_BYTES: usize = 3_750_000;
const MAX_SIDE: usize = 8000;

/// An image that another program has encoded, under its true media type.
pub fn checked_image(image: &Image) -> anyhow::Result<Image> {
    let bytes = BASE64_STANDARD.decode(&image.base64).ok().context("it is not base64")?;
    Ok(load(&bytes).context("it is no PNG, JPEG, GIF or WebP")??.0)
}

/// The image and its size in words; `None` if the bytes are no image that models take.
pub(super) fn load(bytes: &[u8]) -> Option<anyhow::Result<(Image, String)>> {
    let riff_length = || Some(u32::from_le_bytes(bytes.get(4..8)?.try_into().ok()?) as usize + 8);
    let (kind, is_whole) = match imagesize::image_type(bytes).ok()? {
        ImageType::Png => ("png", bytes.rfind("IEND").is_some()),
        ImageType::Jpeg => ("jpeg", bytes.rfind(b"\xFF\xD9").is_some()),
        ImageType::Gif if bytes.contains(&0) => ("gif", bytes.ends_with(b";")),
        ImageType::Webp => ("webp", riff_length().is_some_and(|length| length <= bytes.len())),
        _ => return None,
    };
    let check = || {
        let size = imagesize::blob_size(bytes)
            .ok()
            .filter(|size| is_whole && size.width > 0 && size.height > 0);
        let size = size.context("the image is damaged or cut short")?;
        let words = format!("{}x{} {kind} image", size.width, size.height);
        ensure!(bytes.len() <= MAX_BYTES, "the image is over 3.75 MB; scale it down first");
        ensure!(
            size.width.max(size.height) <= MAX_SIDE,
            "a side of this {words} is over {MAX_SIDE} pixels; scale it down first"
        );
        Ok((
            Image { media_type: format!("image/{kind}"), base64: BASE64_STANDARD.encode(bytes) },
            words,
        ))
    };
    Some(check())
}
