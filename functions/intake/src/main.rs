//! The intake function: verifies a vendor's request, stores its event and queues it.

/// The SDK allocates hundreds of times in each call.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), hookhaven_lambda::Error> {
    hookhaven_lambda::run_intake().await
}
