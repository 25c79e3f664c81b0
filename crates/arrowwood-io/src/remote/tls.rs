//! The TLS of one HTTP client.
//!
//! Left to itself, reqwest needs a cryptography provider to be installed for the whole process. That choice is
//! the program's to make, so each client is given a finished configuration instead.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;

/// Whose certificates a client accepts.
pub(super) enum Trust {
    /// Those signed by the system's roots, or by these.
    System(Vec<CertificateDer<'static>>),
    /// Those signed by these roots.
    Only(Vec<CertificateDer<'static>>),
    /// Anyone's, as object_store's setting `allow_invalid_certificates` asks.
    Anyone,
}

/// A configuration that offers some HTTP versions, by their ALPN names. It uses the program's provider if one
/// is installed.
pub(super) fn config(trust: Trust, protocols: &[&str]) -> Result<ClientConfig, Error> {
    #[allow(
        deprecated,
        reason = "it lacks post-quantum key exchange, but is far quicker to build than aws-lc"
    )]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let provider = CryptoProvider::get_default().cloned().unwrap_or_else(ring);
    let builder =
        ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    let builder = match trust {
        Trust::System(roots) => {
            let verifier = Verifier::new_with_extra_roots(roots, provider)?;
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
        Trust::Only(roots) => {
            let mut store = RootCertStore::empty();
            roots.into_iter().try_for_each(|root| store.add(root))?;
            builder.with_root_certificates(store)
        }
        Trust::Anyone => builder.dangerous().with_custom_certificate_verifier(Arc::new(Unverified(provider))),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = protocols.iter().map(|&name| name.into()).collect();
    Ok(config)
}

#[derive(Debug)]
struct Unverified(Arc<CryptoProvider>);

impl ServerCertVerifier for Unverified {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
