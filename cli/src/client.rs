//! Calls a running gateway's API, local or deployed.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use hookhaven_api::problem::ProblemBody;
use hookhaven_config::SecretRef;
use hookhaven_services::secrets::Secrets;
use hookhaven_vendors::Secret;
use http::{Method, StatusCode};
use reqwest::RequestBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::exit::wrong_call;
use crate::flags::{DATA_FOLDER, GatewayUrl};

/// The stored secret that is the admin key of a config that names none.
pub const ADMIN_KEY: &str = "admin-key";
/// A little more than API Gateway waits.
const TIME_LIMIT: Duration = Duration::from_secs(35);
/// The waits before a call that is safe to repeat is made again, while the gateway is busy.
const WAITS: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(5)];

/// `--url`, and where the key is. No flag takes the key, since other users can read a command line.
#[derive(clap::Args)]
pub struct Connection {
    #[command(flatten)]
    gateway: GatewayUrl,
    /// The local data folder, whose admin key serves when HOOKHAVEN_KEY is unset
    #[arg(long, value_name = "DIR", default_value = DATA_FOLDER)]
    data: PathBuf,
}

impl Connection {
    /// The local data folder.
    pub fn data(&self) -> &Path {
        &self.data
    }

    /// A client with the user's key. The local key never leaves this machine.
    pub async fn open(&self) -> Result<Client> {
        let secrets = Secrets::local(&self.data);
        let key = match secrets.get(&SecretRef::Env("HOOKHAVEN_KEY".into())).await {
            Ok(key) => key,
            Err(_) if self.gateway.is_loopback() => {
                secrets.get(&SecretRef::Stored(ADMIN_KEY.into())).await.map_err(|error| {
                    wrong_call(format!(
                        "set HOOKHAVEN_KEY, or pass the gateway's --data: in {}, {error}",
                        self.data.display()
                    ))
                })?
            }
            Err(_) => {
                return Err(wrong_call("set HOOKHAVEN_KEY. `hookhaven secret get admin-key --stack NAME` prints it"));
            }
        };
        let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIME_LIMIT);
        let http = if self.gateway.is_loopback() { builder.no_proxy() } else { builder }.build()?;
        Ok(Client { http, gateway: self.gateway.clone(), key })
    }
}

/// The flags of a command that calls the API and prints the result.
#[derive(clap::Args)]
pub struct ApiFlags {
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    connection: Connection,
}

impl ApiFlags {
    /// As [`Connection::open`].
    pub async fn open(&self) -> Result<Client> {
        self.connection.open().await
    }
}

/// A reply that is not a success.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    message: String,
}

impl Refusal {
    /// The status, if `error` is a refusal.
    pub fn status_of(error: &anyhow::Error) -> Option<StatusCode> {
        error.downcast_ref::<Self>().map(|refusal| refusal.status)
    }

    /// Whether the same call may well work later.
    pub fn is_transient(status: StatusCode) -> bool {
        status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

/// One gateway's API. A `path` is the parts after `/api/v1`, each of which is escaped.
pub struct Client {
    http: reqwest::Client,
    gateway: GatewayUrl,
    key: Secret,
}

impl Client {
    /// The JSON at `path`. Pass `&()` for no query.
    pub async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &impl Serialize) -> Result<T> {
        parse(&self.send_with_retries(|| self.request(Method::GET, path).query(query)).await?)
    }

    /// The bytes at `path`.
    pub async fn bytes(&self, path: &[&str]) -> Result<Bytes> {
        self.send_with_retries(|| self.request(Method::GET, path)).await
    }

    /// Posts JSON that is safe to post twice, and does so again if the gateway is busy.
    pub async fn post<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T> {
        parse(&self.send_with_retries(|| self.request(Method::POST, path).json(body)).await?)
    }

    /// As [`Client::post`], for a request that only its idempotency key makes safe to repeat.
    pub async fn create<T: DeserializeOwned>(&self, path: &[&str], key: &str, body: &impl Serialize) -> Result<T> {
        let request = || self.request(Method::POST, path).header("idempotency-key", key).json(body);
        parse(&self.send_with_retries(request).await?)
    }

    /// The gateway's own URL.
    pub fn url(&self) -> url::Url {
        self.gateway.at(&[])
    }

    /// For a request outside the API, which carries no key.
    pub fn http(&self) -> &reqwest::Client {
        &self.http
    }

    /// Any request, for [`Client::send`].
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.http.request(method, self.gateway.at(&[&["api", "v1"], path].concat())).bearer_auth(self.key.expose())
    }

    /// Makes a request once, and gives the body of a success. A 400 is a wrong call, and the rest are a [`Refusal`].
    pub async fn send(&self, request: RequestBuilder) -> Result<Bytes> {
        let exchange = async {
            let reply = request.send().await?;
            Ok((reply.status(), reply.bytes().await?))
        };
        let (status, body) = exchange.await.map_err(reqwest::Error::without_url).context(self.gateway.unreachable())?;
        if status.is_success() {
            return Ok(body);
        }
        let message = match serde_json::from_slice::<ProblemBody>(&body) {
            Ok(problem) if status == StatusCode::BAD_REQUEST => return Err(wrong_call(problem.error.message)),
            Ok(problem) if status == StatusCode::UNAUTHORIZED => {
                format!("{}. Check HOOKHAVEN_KEY", problem.error.message)
            }
            Ok(problem) => problem.error.message,
            Err(_) if Refusal::is_transient(status) => format!("the gateway answered {status}"),
            Err(_) => {
                format!("{} answered {status}, and not as a gateway does. Check HOOKHAVEN_URL", self.gateway.at(&[]))
            }
        };
        Err(Refusal { status, message }.into())
    }

    async fn send_with_retries(&self, request: impl Fn() -> RequestBuilder) -> Result<Bytes> {
        for wait in WAITS {
            match self.send(request()).await {
                Err(error) if Refusal::status_of(&error).is_some_and(Refusal::is_transient) => {
                    tokio::time::sleep(wait).await
                }
                result => return result,
            }
        }
        self.send(request()).await
    }
}

/// Reads a reply's JSON.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body)
        .context("cannot read the reply. Check HOOKHAVEN_URL, and that the gateway runs this release")
}
