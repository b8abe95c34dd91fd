//! Compressed bodies. Gzip and deflate are inflated, and a body in any other encoding keeps its header.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use flate2::{Decompress, FlushDecompress, Status};

use crate::exchange::{LARGEST_BODY, Request};
use crate::refusal::Refusal;

const HEADER: &str = "content-encoding";
const GZIP: [&str; 2] = ["gzip", "x-gzip"];
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Values that say that nothing was done to the body. Some senders put their character set in this header.
const NO_ENCODING: [&str; 3] = ["identity", "utf-8", "utf8"];

/// Which bytes of a compressed body the sender signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gzip {
    SignedCompressed,
    SignedPlain,
}

/// Whether the body is to be inflated. The header alone is not enough: API Gateway can inflate a body and leave the
/// header on. Deflate has no sure mark, so only inflating it tells.
pub(crate) fn is_compressed(request: &Request) -> bool {
    (is_labelled(request, &GZIP) && request.body.starts_with(&GZIP_MAGIC))
        || (is_labelled(request, &["deflate"]) && inflate_deflate(request.body).is_some())
}

pub(crate) fn inflate(body: &[u8]) -> Result<Vec<u8>, Refusal> {
    if !body.starts_with(&GZIP_MAGIC) {
        return inflate_deflate(body).ok_or(Refusal::Gzip("the deflate body is corrupt, or inflates to over 4 MiB"));
    }
    let mut plain = Vec::new();
    match MultiGzDecoder::new(body).take(LARGEST_BODY as u64 + 1).read_to_end(&mut plain) {
        Ok(length) if length <= LARGEST_BODY => Ok(plain),
        Ok(_) => Err(Refusal::Gzip("the gzip body inflates to more than 4 MiB")),
        Err(_) => Err(Refusal::Gzip("the gzip body is corrupt or cut short")),
    }
}

/// The request's body, if it is compressed and can be inflated.
pub(crate) fn inflated(request: &Request) -> Option<Vec<u8>> {
    if is_compressed(request) { inflate(request.body).ok() } else { None }
}

/// The `content-encoding` header to keep with `body`, which is what became of the request's, if it is still encoded.
pub(crate) fn encoding_left(request: &Request, body: &[u8]) -> Option<(String, String)> {
    /// No list of real encodings is this long.
    const LONGEST: usize = 128;

    let encoding = request.header(HEADER).filter(|encoding| encoding.len() <= LONGEST)?;
    let is_plain = body.is_empty()
        || body != request.body
        || is_labelled(request, &NO_ENCODING)
        || is_labelled(request, &GZIP)
        || (is_labelled(request, &["deflate"]) && str::from_utf8(body).is_ok());
    (!is_plain).then(|| (HEADER.to_owned(), encoding.to_owned()))
}

fn is_labelled(request: &Request, names: &[&str]) -> bool {
    request.header(HEADER).is_some_and(|given| names.iter().any(|name| given.eq_ignore_ascii_case(name)))
}

/// HTTP's deflate has zlib's wrapping, which some senders leave out. The whole body must be one finished stream.
fn inflate_deflate(body: &[u8]) -> Option<Vec<u8>> {
    [true, false].into_iter().find_map(|is_wrapped| {
        let (mut stream, mut plain) = (Decompress::new(is_wrapped), Vec::new());
        while plain.len() <= LARGEST_BODY {
            plain.reserve(32 * 1024);
            let (read, written) = (stream.total_in(), plain.len());
            let status = stream.decompress_vec(&body[read as usize..], &mut plain, FlushDecompress::None).ok()?;
            if status == Status::StreamEnd {
                return (stream.total_in() == body.len() as u64 && plain.len() <= LARGEST_BODY).then_some(plain);
            }
            if (stream.total_in(), plain.len()) == (read, written) {
                break;
            }
        }
        None
    })
}
