//! Calls to the gateway's API.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use bytes::Bytes;
use http::{HeaderMap, Request};
use serde_json::Value;
use tower::ServiceExt;

use crate::World;

/// What the API answered.
#[derive(Debug)]
pub struct ApiReply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl ApiReply {
    /// The body, which must be JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The JSON of a reply that must be a success.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        self.json()
    }
}

impl World {
    /// Calls a route under `/api/v1` with the config's first admin key: `world.api("POST /replay", json!({}))`.
    pub async fn api(&self, route: &str, body: impl ToString) -> ApiReply {
        let reference = self.gateway.config.api.admin_keys.first().expect("the config needs `api.admin_keys`");
        self.api_as(Some(self.gateway.secrets.get(reference).await.unwrap().expose()), route, body).await
    }

    /// The JSON at a path under `/api/v1`.
    pub async fn get(&self, path: &str) -> Value {
        self.api(&format!("GET {path}"), "").await.ok()
    }

    /// As [`World::api`], with any key or none.
    pub async fn api_as(&self, key: Option<&str>, route: &str, body: impl ToString) -> ApiReply {
        let (method, path) = route.split_once(' ').expect("a route is a method and a path");
        let request = Request::builder().method(method).uri(format!("/api/v1{path}"));
        let request =
            key.into_iter().fold(request, |request, key| request.header("authorization", format!("Bearer {key}")));
        self.http(request.body(Body::from(body.to_string())).unwrap()).await
    }

    /// Makes any request to the api function.
    pub async fn http(&self, request: Request<Body>) -> ApiReply {
        let build = || hookhaven_api::router(self.gateway.operations(), Arc::new(self.processor()));
        let router = self.router.get_or_init(build).clone();
        let Ok(response) = router.oneshot(request).await;
        let (head, body) = response.into_parts();
        ApiReply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: to_bytes(body, usize::MAX).await.unwrap(),
        }
    }
}
