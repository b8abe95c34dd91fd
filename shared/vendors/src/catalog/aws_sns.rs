//! Amazon SNS, and SES through it. One certificate signs for every AWS customer, so the topic must be the source's own.

use http::HeaderMap;
use serde_json::Value;

use super::prelude::*;
use crate::json;
use crate::public_keys::is_plain_name;

const TOPIC: &str = "topic_arn";
const CONFIRMATION: &str = "SubscriptionConfirmation";
const TYPES: [&str; 3] = ["Notification", CONFIRMATION, "UnsubscribeConfirmation"];
/// In the order in which they are signed.
const SIGNED: [&str; 8] = ["Message", "MessageId", "Subject", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"];
const UNSIGNED: [&str; 3] = ["Signature", "SignatureVersion", "SigningCertURL"];

pub(super) fn declare(v: Vendor) -> Vendor {
    sns(v).event_type("/Type").protocol().about("Amazon SNS", Library("npm `sns-validator` 0.3.5")).remarks(
        "Leave raw message delivery off, since it removes the signature. The handler gets SNS's envelope, with your \
         text in `Message`. SNS does not retry a 4xx, so keep `keep_refused` on.",
    )
}

pub(super) fn declare_aws_ses(v: Vendor) -> Vendor {
    sns(v)
        .unwrapped_by(with_parsed_message)
        .event_type("/Message/eventType")
        .event_type("/Message/notificationType")
        .event_type("/Type")
        .about("Amazon SES, through SNS", Library("npm `sns-validator` 0.3.5"))
        .remarks(
            "Have SES publish to an SNS topic, and subscribe the source's URL to it, with raw message delivery off. The \
             handler gets SNS's envelope. The type is read from the JSON in its `Message`, and is `Bounce`, for example.",
        )
}

fn sns(v: Vendor) -> Vendor {
    let example = "arn:aws:sns:eu-west-1:111122223333:orders";
    let is_arn = |text: &str| matches!(text.split(':').collect::<Vec<_>>()[..], ["arn", _, "sns", _, _, _]);
    let handshake =
        Handshake::new("A subscription to one of the source's topics is confirmed, once its request verifies")
            .on_signed(&["/Type"], |values, _| (values.at("/Type")? == CONFIRMATION).then(|| Reply::empty(200)));
    v.proof(SignedMessage)
        .account(Setting::required(TOPIC, example, "the ARN of your topic").checked_by(is_arn))
        // The signed time is that of publishing, also in a retry.
        .retry_window(24 * HOUR)
        .id("/MessageId")
        .handshake(handshake.confirmed_at(confirmation_url))
        .headers(&["x-amz-sns-*"])
        .secret("None: the gateway fetches AWS's certificate")
        .deadline("15 s")
        .retries("By default 3, 20 s apart. **A 4xx counts as delivered**")
}

fn with_parsed_message(_: &HeaderMap, body: &[u8]) -> Option<Vec<u8>> {
    let mut envelope: Value = serde_json::from_slice(body).ok()?;
    let message = envelope.get_mut("Message")?;
    *message = serde_json::from_str(message.as_str()?).ok()?;
    Some(envelope.to_string().into())
}

/// What follows the host, if the URL is one of SNS's own.
///
/// The region must look like one. AWS's own pattern also fits `sns.s3-us-west-2.amazonaws.com`, which is anyone's bucket.
fn after_own_host(url: &str) -> Option<&str> {
    let (region, rest) = url.strip_prefix("https://sns.")?.split_once(".amazonaws.com")?;
    let is_word = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_region = match region.split('-').collect::<Vec<_>>()[..] {
        [area, place, number] | [area, "gov", place, number] => {
            area.len() == 2 && is_word(area) && is_word(place) && matches!(number.as_bytes(), [b'1'..=b'9'])
        }
        _ => false,
    };
    rest.strip_prefix(".cn/").or(rest.strip_prefix('/')).filter(|_| is_region)
}

fn confirmation_url(request: &Request) -> Option<String> {
    let message = Envelope::read(request.body).ok().filter(|message| message.get("Type") == Some(CONFIRMATION))?;
    message.subscribe_url().map(str::to_owned)
}

/// The members of a request's body that verification reads.
struct Envelope(Vec<(&'static str, String)>);

impl Envelope {
    fn read(body: &[u8]) -> Result<Envelope, Refusal> {
        let names = || SIGNED.into_iter().chain(UNSIGNED);
        let paths: Vec<_> = names().map(|name| [name.to_owned()]).collect();
        let picked = json::pick(body, &paths.iter().map(|path| &path[..]).collect::<Vec<_>>());
        let mut members = Vec::new();
        for (name, value) in names().zip(picked.values) {
            let Some(value) = value.filter(|value| value.get() != "null") else { continue };
            // Line breaks divide the signed text, so one in any other member could move a value to its neighbour.
            let text = serde_json::from_str::<String>(value.get())
                .ok()
                .filter(|text| name == "Message" || !text.contains('\n'));
            let Some(text) = text.filter(|_| !picked.ambiguous) else {
                return Err(Refusal::malformed("a signed member is repeated, or is not plain text"));
            };
            members.push((name, text));
        }
        Ok(Envelope(members))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }

    fn required(&self, name: &str) -> Result<&str, Refusal> {
        self.get(name).ok_or_else(|| Refusal::MissingSignature(format!("`{name}` in its body")))
    }

    fn subscribe_url(&self) -> Option<&str> {
        self.get("SubscribeURL").filter(|url| after_own_host(url).is_some_and(|rest| rest.starts_with('?')))
    }

    /// The certificate's URL, if the message is one that this source could take.
    fn certificate_url(&self, account: &Account) -> Result<&str, Refusal> {
        self.required("Signature")?;
        let url = self.required("SigningCertURL")?;
        if !after_own_host(url).and_then(|path| path.strip_suffix(".pem")).is_some_and(is_plain_name) {
            return Err(Refusal::malformed("`SigningCertURL` is not a certificate on one of SNS's own hosts"));
        }
        if !TYPES.contains(&self.required("Type")?) {
            return Err(Refusal::malformed("`Type` is not one of SNS's"));
        }
        if self.get("Type") == Some(CONFIRMATION) && self.subscribe_url().is_none() {
            return Err(Refusal::malformed("`SubscribeURL` is not on one of SNS's own hosts"));
        }
        account.admit(TOPIC, self.get("TopicArn")).map(|()| url)
    }
}

struct SignedMessage;

impl Proof for SignedMessage {
    fn verify(&self, check: &Check, _: &Keyring) -> Result<Passed, Refusal> {
        let message = Envelope::read(check.request.body)?;
        message.certificate_url(check.account)?;
        let algorithm = match message.get("SignatureVersion") {
            None | Some("1") => RsaSha1,
            Some("2") => RsaSha256,
            Some(_) => return Err(Refusal::malformed("`SignatureVersion` is neither 1 nor 2")),
        };
        let signature = algorithm.decode(Base64, message.required("Signature")?);
        let signature = signature.ok_or_else(|| Refusal::malformed("`Signature` is no RSA signature in base64"))?;
        let time = Rfc3339.read(message.required("Timestamp")?)?;
        let key = check.public_keys.ok_or(Refusal::UnknownKey)?.certified_at(time)?;
        let lines = SIGNED.into_iter().filter_map(|name| Some([name, "\n", message.get(name)?, "\n"]));
        if !algorithm.verify(key, &lines.flatten().collect::<Vec<_>>(), &[signature]) {
            return Err(Refusal::WrongSignature);
        }
        Ok(Passed::default().at(check.window.admit_time(time)?))
    }

    fn describe(&self) -> String {
        "RSA of the message, its id, subject, time, topic and type, in the body, under a certificate from \
         `https://sns.REGION.amazonaws.com`"
            .into()
    }

    fn unsigned(&self) -> Option<&'static str> {
        Some("`MessageAttributes` and `UnsubscribeURL`")
    }

    fn key_form(&self) -> KeyForm {
        KeyForm::None
    }

    fn key_url(&self, request: &Request, account: &Account) -> Option<String> {
        Envelope::read(request.body).ok()?.certificate_url(account).ok().map(str::to_owned)
    }

    fn body_keys(&self) -> &'static [&'static str] {
        &["Signature"]
    }

    fn signs_time(&self) -> bool {
        true
    }
}
