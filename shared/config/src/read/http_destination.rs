//! Reads the keys of a destination that has a `url`.

use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};

use super::{Result, Table, Value, address, header};
use crate::{AttachedFile, ClientCert, ConfigError, DestinationUrl, HeaderSetting, HttpDestination, OAuth2, Signing};

pub(super) const KEYS: &[&str] =
    &["secrets", "sign", "headers", "permanent_statuses", "forward_query", "oauth2", "ca", "client_cert", "client_key"];

const MOST_HEADERS: usize = 20;

pub(super) fn read(table: &Table, url: &Value) -> Result<HttpDestination> {
    let statuses = table.read("permanent_statuses", |list| list.list(|status| status.whole(300..=599)))?;
    let usual = HttpDestination::new(destination_url(url)?, signing(table)?);
    let destination = HttpDestination {
        headers: table.read("headers", headers)?.unwrap_or_default(),
        permanent_statuses: statuses.unwrap_or(usual.permanent_statuses),
        forward_query: table.read("forward_query", Value::flag)?.unwrap_or(usual.forward_query),
        oauth2: table.read("oauth2", oauth2)?,
        ca: table.read("ca", certificates)?,
        client_cert: client_cert(table)?,
        ..usual
    };
    if destination.headers.iter().any(|(name, _)| name == AUTHORIZATION) {
        table.forbid(&["oauth2"], "sets `authorization`, which `headers` also has. Keep one")?;
    }
    if destination.url.plain().is_some_and(|url| url.scheme() == "http") {
        table.forbid(&["client_cert"], "has no use with http://. Use https://")?;
    }
    Ok(destination)
}

fn destination_url(value: &Value) -> Result<DestinationUrl> {
    let text = value.text()?;
    let kind = text.split_once(':').map(|(kind, _)| kind.trim().to_ascii_lowercase());
    match kind.as_deref() {
        Some("secret" | "env" | "file" | "ssm" | "secretsmanager") if !text.contains("://") => {
            value.secret().map(DestinationUrl::Secret)
        }
        _ => address::url(value).map(DestinationUrl::Plain),
    }
}

fn signing(table: &Table) -> Result<Signing> {
    let ways = [("standard", None), ("vendor", Some(Signing::Vendor)), ("none", Some(Signing::None))];
    let chosen = table.read("sign", |sign| sign.word("way to sign", ways.into_iter()))?.flatten();
    let secrets = table.read("secrets", Value::secrets)?.unwrap_or_default();
    match (chosen, secrets.is_empty()) {
        (Some(Signing::None), false) => Err(table.refuse_at("secrets", "has no use with sign = \"none\". Keep one")),
        (Some(chosen), _) => Ok(chosen),
        (None, false) => Ok(Signing::Standard(secrets)),
        (None, true) => Err(table.refuse_at(
            "secrets",
            "needs a secret to sign with. Add secrets = [\"secret:NAME\"] and run `hookhaven secret generate NAME`, \
             or set sign = \"vendor\" or \"none\"",
        )),
    }
}

fn headers(table: &Value) -> Result<Vec<(HeaderName, HeaderSetting)>> {
    let mut headers: Vec<(HeaderName, HeaderSetting)> = Vec::new();
    for (written, value) in table.entries()? {
        let name: HeaderName = written.parse().map_err(|_| value.refuse_unshown("not a header's name"))?;
        let lowercase = name.as_str();
        if header::is_reserved_header(lowercase) {
            return Err(value.refuse_unshown("the gateway sets this header itself. Use another name"));
        }
        if headers.iter().any(|(earlier, _)| *earlier == name) {
            return Err(value.refuse_unshown("this header is set twice. Keep one"));
        }
        if headers.len() == MOST_HEADERS {
            return Err(value.refuse_unshown(format!("a destination can add at most {MOST_HEADERS} headers")));
        }
        let setting = header_setting(&value.with_key_ending(written, lowercase))?;
        headers.push((name, setting));
    }
    Ok(headers)
}

/// Bare text is always a reference, so that a pasted token is refused.
fn header_setting(value: &Value) -> Result<HeaderSetting> {
    if !value.is_table() {
        let hint = ". For text that is no secret, write { value = \"TEXT\" }";
        let with_hint = |error: ConfigError| ConfigError { message: error.message + hint, ..error };
        return value.secret().map(HeaderSetting::Secret).map_err(with_hint);
    }
    let text = value.table(&["value"])?.require("value", "\"billing\"")?;
    let plain = HeaderValue::from_str(text.text()?);
    plain.map(HeaderSetting::Plain).map_err(|_| text.refuse_unshown("a header cannot hold a control character"))
}

fn oauth2(value: &Value) -> Result<OAuth2> {
    let table = value.table(&["token_url", "client_id", "client_secret", "scope", "audience", "credentials_in"])?;
    let written = table.require("token_url", "\"https://auth.example.com/oauth/token\"")?;
    let token_url = address::url(&written)?;
    if address::is_plain_http_to_a_network(&token_url) {
        return Err(written.refuse_unshown("the client secret would cross the network unencrypted. Use https://"));
    }
    let text = |value: &Value| value.text().map(str::to_owned);
    let places = [("header", false), ("body", true)];
    Ok(OAuth2 {
        token_url,
        client_id: text(&table.require("client_id", "\"hookhaven\"")?)?,
        client_secret: table.require("client_secret", "\"secret:NAME\"")?.secret()?,
        scope: table.read("scope", |scopes| scopes.filled_list(text))?.map(|scopes| scopes.join(" ")),
        audience: table.read("audience", text)?,
        credentials_in_body: table.read("credentials_in", |at| at.word("place", places.into_iter()))?.unwrap_or(false),
    })
}

fn client_cert(table: &Table) -> Result<Option<ClientCert>> {
    let Some(chain) = table.read("client_cert", certificates)? else {
        table.forbid(&["client_key"], "has no use without its certificate. Add client_cert = \"certs/client.pem\"")?;
        return Ok(None);
    };
    Ok(Some(ClientCert { chain, key: table.require("client_key", "\"secret:NAME\"")?.secret()? }))
}

fn certificates(value: &Value) -> Result<AttachedFile> {
    let file = value.file()?;
    if file.text.contains("PRIVATE KEY-----") {
        return Err(value.refuse(
            "the file has a private key, which would be deployed as plain text. Keep only the certificates in it",
        ));
    }
    if !file.text.contains("-----BEGIN CERTIFICATE-----") {
        return Err(value.refuse("the file has no certificate in PEM, which starts with -----BEGIN CERTIFICATE-----"));
    }
    Ok(file)
}
