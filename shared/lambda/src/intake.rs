//! The intake function, behind `/in/{source}`, `/healthz` and every path that no route takes.

use std::sync::Arc;
use std::time::Duration;

use hookhaven_config::source_in_path;
use hookhaven_gateway::inbound::intake::{Arrival, Intake, IntakeServices, REPLY_WITHIN};
use hookhaven_services::transport::Network;
use jiff::Timestamp;
use lambda_http::aws_lambda_events::apigw::ApiGatewayV2httpRequest;
use lambda_http::request::{LambdaRequest, RequestContext};
use lambda_http::{Adapter, Body, Error, Request, RequestExt, Response, service_fn};
use lambda_runtime::layers::TracingLayer;
use lambda_runtime::tower::ServiceExt;
use lambda_runtime::tower::util::MapFutureLayer;
use lambda_runtime::{LambdaEvent, Runtime};

use crate::environment::{self, Environment};

/// Short enough that a stalled call is tried again in time.
const EACH_TRY: Duration = Duration::from_secs(1);

/// Serves vendors' requests until Lambda ends the process.
pub async fn run_intake() -> Result<(), Error> {
    let Environment { context, aws, queue, secrets } = Environment::load(EACH_TRY).await?;
    let (dead_letters, transport) = (environment::dead_letters(&aws), Arc::new(Network::default()));
    let intake = &Intake::new(context, IntakeServices { queue, dead_letters, secrets, transport }, REPLY_WITHIN);
    intake.warm_up().await;
    let adapter = Adapter::from(service_fn(|request| answer(intake, request)));
    let runtime = Runtime::new(adapter.map_request(from_http_api));
    let finishing = MapFutureLayer::new(move |invocation| and_then_finish(invocation, intake));
    runtime.layer(finishing).layer(TracingLayer::new()).run().await
}

/// Left to find out which service an event is from, the adapter would read and copy all of it one more time.
fn from_http_api(event: LambdaEvent<ApiGatewayV2httpRequest>) -> LambdaEvent<LambdaRequest> {
    LambdaEvent::new(LambdaRequest::ApiGatewayV2(event.payload), event.context)
}

/// `invocation` ends once the response is sent. Lambda lets the function run on until it asks for its next event.
async fn and_then_finish<T>(invocation: impl Future<Output = T>, intake: &Intake) -> T {
    let sent = invocation.await;
    intake.finish_attempts().await;
    sent
}

/// The reply to one of API Gateway's events.
pub async fn answer(intake: &Intake, request: Request) -> Result<Response<Body>, Error> {
    // The URI is rebuilt and normalised on its way here, so only the raw path says what was asked for.
    let Some(source) = source_in_path(request.raw_http_path()) else {
        let (status, text) =
            if request.raw_http_path().ends_with("/healthz") { (200, "ok\n") } else { (404, "not found\n") };
        return Ok(Response::builder().status(status).header("content-type", "text/plain").body(text.into())?);
    };
    let context = match request.request_context_ref() {
        Some(RequestContext::ApiGatewayV2(context)) => Some(context),
        _ => None,
    };
    let arrived = context.map(|context| context.time_epoch).filter(|&milliseconds| milliseconds > 0);
    let arrival = Arrival {
        source,
        request: hookhaven_vendors::Request {
            method: request.method(),
            query: request.uri().query().unwrap_or_default(),
            headers: request.headers(),
            body: request.body(),
        },
        peer: context.and_then(|context| context.http.source_ip.as_ref()?.parse().ok()),
        at: arrived.map_or(Ok(Timestamp::now()), Timestamp::from_millisecond)?,
    };
    let reply = intake.receive(&arrival).await;
    let response = Response::builder().status(reply.status);
    let response = reply.headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
    Ok(response.body(String::from_utf8(reply.body).map_or_else(|bytes| bytes.into_bytes().into(), Body::from))?)
}
