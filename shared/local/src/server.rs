//! Local mode's HTTP server, in place of API Gateway.

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use futures::{StreamExt, stream};
use hookhaven_api::erase::ErasureEnded;
use hookhaven_api::problem::{ProblemBody, ProblemText};
use hookhaven_config::source_in_path;
use hookhaven_gateway::inbound::intake::Arrival;
use hookhaven_services::telemetry::Line;
use hookhaven_vendors::LARGEST_BODY;
use http::StatusCode;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};
use tower::ServiceExt;

use crate::diagnosis::explain;
use crate::{Gateway, Local};

/// More clients than this wait to be accepted.
const MOST_CONNECTIONS: usize = 512;
/// An oversized body is read this far, so that intake can tell a vendor's from junk, and its sender sees the 413.
const LARGEST_READ: usize = 32 << 20;
/// Bounds the memory that oversized bodies take.
static OVERSIZED_BODIES: Semaphore = Semaphore::const_new(4);

impl Local {
    /// Answers requests until `stop`, and then gives what is in progress a moment to end.
    /// A client has `request_timeout` to send its headers, and as long again for its body.
    pub async fn serve(
        self: &Arc<Self>,
        listener: TcpListener,
        request_timeout: Duration,
        stop: impl Future<Output = ()>,
    ) {
        tokio::select! {
            () = accept(listener, self.clone(), request_timeout) => {}
            () = stop => {}
        }
        self.finish_attempts().await;
    }
}

/// Serves for ever. It drives Hyper itself, since `axum::serve` cannot time out a client that stalls in its headers.
async fn accept(mut listener: TcpListener, local: Arc<Local>, timeout: Duration) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let (connection, peer) = Listener::accept(&mut listener).await;
        _ = connection.set_nodelay(true);
        let local = local.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let response = route(local.clone(), peer, request.map(|body| with_timeout(Body::new(body), timeout)));
            async { Ok::<_, Infallible>(response.await) }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(timeout);
        let served = http.serve_connection(TokioIo::new(connection), service);
        tokio::spawn(async move {
            _ = served.await;
            drop(place);
        });
    }
}

/// The body, which fails with [`io::ErrorKind::TimedOut`] unless all of it comes within `timeout`.
fn with_timeout(body: Body, timeout: Duration) -> Body {
    let deadline = Instant::now() + timeout;
    Body::from_stream(stream::try_unfold(body.into_data_stream(), move |mut chunks| async move {
        let chunk = timeout_at(deadline, chunks.next()).await?.transpose().map_err(io::Error::other)?;
        Ok::<_, io::Error>(chunk.map(|chunk| (chunk, chunks)))
    }))
}

/// Hands a request to intake or to the API, as the template's routes do.
async fn route(local: Arc<Local>, peer: SocketAddr, request: Request) -> Response {
    let path = request.uri().path();
    if path == "/healthz" {
        return "ok\n".into_response();
    }
    let is_for_api = ["/api/", "/console/"].iter().any(|start| path.starts_with(start));
    let Some(source) = source_in_path(path).filter(|_| !is_for_api).map(str::to_owned) else {
        return answer_api(&local, request).await;
    };
    // In a task of its own, so that a sender who hangs up cannot stop it between the put and the send.
    let answer = tokio::spawn(async move { answer(&local, peer, &source, request).await }).await;
    answer.unwrap_or(Err(StatusCode::INTERNAL_SERVER_ERROR)).into_response()
}

/// An erasure ends only once the table's file holds no old copy of what it erased.
async fn answer_api(local: &Local, request: Request) -> Response {
    let response = local.parts().api.clone().oneshot(request).await.into_response();
    if response.extensions().get::<ErasureEnded>().is_some()
        && let Err(error) = local.compact().await
    {
        let message =
            format!("the content is erased, but the table's file may hold old copies: {error:#}. Repeat this");
        let problem = ProblemBody { error: ProblemText { code: "unavailable".into(), message } };
        return (StatusCode::SERVICE_UNAVAILABLE, Json(problem)).into_response();
    }
    response
}

async fn answer(local: &Local, peer: SocketAddr, source: &str, request: Request) -> Result<Response, StatusCode> {
    let parts = local.parts();
    let at = parts.gateway.clock.now();
    let (head, body) = request.into_parts();
    let (body, _permit) = match parts.intake.source_at(source) {
        Some(source) => read(body).await.map_err(|error| refuse_unread(&parts.gateway, &source.name, &error))?,
        None => (Vec::new(), None),
    };
    let query = head.uri.query().unwrap_or_default();
    let request = hookhaven_vendors::Request { method: &head.method, query, headers: &head.headers, body: &body };
    let arrival = Arrival { source, request, peer: Some(peer.ip()), at };
    let reply = parts.intake.receive(&arrival).await;
    if reply.status == StatusCode::UNAUTHORIZED {
        explain(&parts.gateway, &arrival).await;
    }
    tokio::spawn(async move { parts.intake.finish_attempts().await });
    let response = Response::builder().status(reply.status);
    let response = reply.headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
    response.body(reply.body.into()).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// The body, up to [`LARGEST_READ`], and the permit that an oversized one holds while it is in memory.
async fn read(body: Body) -> Result<(Vec<u8>, Option<SemaphorePermit<'static>>), axum::Error> {
    let (mut chunks, mut kept, mut permit) = (body.into_data_stream(), Vec::new(), None);
    while kept.len() < LARGEST_READ
        && let Some(chunk) = chunks.next().await.transpose()?
    {
        kept.extend_from_slice(&chunk[..chunk.len().min(LARGEST_READ - kept.len())]);
        if kept.len() > LARGEST_BODY && permit.is_none() {
            permit = OVERSIZED_BODIES.acquire().await.ok();
        }
    }
    Ok((kept, permit))
}

/// Logs a body that never came whole, and gives the status for it.
fn refuse_unread(gateway: &Gateway, source: &str, error: &axum::Error) -> StatusCode {
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).find_map(|cause| cause.downcast_ref());
    let (status, reason) = match cause.map(io::Error::kind) {
        Some(io::ErrorKind::TimedOut) => (StatusCode::REQUEST_TIMEOUT, "did not come within --request-timeout"),
        _ => (StatusCode::BAD_REQUEST, "was cut short"),
    };
    gateway.log.write(Line::source("refused", source).warn(format!("{} the body {reason}", status.as_u16())));
    status
}
