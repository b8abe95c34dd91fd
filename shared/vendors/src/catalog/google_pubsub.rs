//! Google Cloud Pub/Sub. Google's keys sign for every customer, so the audience and the account must be the source's own.

use jsonwebtoken::Algorithm::RS256;
use serde_json::Value;

use super::prelude::*;

const AUDIENCE: &str = "audience";
const ACCOUNT: &str = "service_account";

pub(super) fn declare(v: Vendor) -> Vendor {
    let proof = Jwt {
        header: "authorization",
        prefix: "Bearer ",
        algorithms: &[RS256],
        key_set: Some("https://www.googleapis.com/oauth2/v3/certs"),
        issuers: &["https://accounts.google.com", "accounts.google.com"],
        body_claim: None,
        url_claim: None,
        time: JwtTime::Expiry,
        admit,
    };
    let audience = "the subscription's audience, which by default is its URL";
    let account = "the service account that the subscription pushes as";
    v.proof(proof)
        .account(Setting::required(AUDIENCE, "https://hooks.example.com/in/pubsub", audience))
        .account(Setting::required(ACCOUNT, "push@acme.iam.gserviceaccount.com", account))
        .tolerance(60)
        .maybe_id("/message/messageId")
        // An id is unique only within its topic.
        .qualifier(&["/subscription"])
        .headers(&["x-goog-*"])
        .about("Google Cloud Pub/Sub", Library("PyPI `google-auth` 2.63.7"))
        .secret("None: the gateway fetches Google's keys")
        .remarks(
            "Turn on authentication for the push subscription. The handler gets Pub/Sub's envelope, with your bytes \
             in base64 at `/message/data`. Messages have no type: set `type` to one of your attributes, such as \
             `/message/attributes/kind`. An unwrapped payload has no id.",
        )
}

fn admit(claims: &Value, account: &Account) -> Result<(), Refusal> {
    account.admit(AUDIENCE, claims["aud"].as_str())?;
    account.admit(ACCOUNT, claims["email"].as_str().filter(|_| claims["email_verified"] == true))
}
