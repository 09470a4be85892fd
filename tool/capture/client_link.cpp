#include "capture/client_link.hpp"

#include <array>

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <unknot/error.hpp>

#include "system/sockets.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t tls_record_bytes = 16'384;
constexpr long seconds_in_a_day = 86'400;

std::string drained(BIO* buffer) {
  std::string bytes(BIO_ctrl_pending(buffer), '\0');
  BIO_read(buffer, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

std::shared_ptr<X509> loopback_certificate(EVP_PKEY* key) {
  std::shared_ptr<X509> certificate{X509_new(), &X509_free};
  X509* own = certificate.get();
  X509_set_version(own, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(own), 1);
  X509_gmtime_adj(X509_getm_notBefore(own), -seconds_in_a_day);
  X509_gmtime_adj(X509_getm_notAfter(own), 30 * seconds_in_a_day);
  constexpr std::array<unsigned char, 10> name{"localhost"};
  X509_NAME_add_entry_by_txt(X509_get_subject_name(own), "CN", MBSTRING_ASC, name.data(), -1, -1,
                             0);
  X509_set_issuer_name(own, X509_get_subject_name(own));
  X509_set_pubkey(own, key);
  // libpq before version 15 looks for an address among the names.
  const std::shared_ptr<X509_EXTENSION> hosts{
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name,
                          "DNS:localhost,DNS:127.0.0.1,IP:127.0.0.1,IP:::1"),
      &X509_EXTENSION_free};
  X509_add_ext(own, hosts.get(), -1);
  X509_sign(own, key, EVP_sha256());
  return certificate;
}

}  // namespace

TlsIdentity::TlsIdentity() : context_(SSL_CTX_new(TLS_server_method()), &SSL_CTX_free) {
  const std::shared_ptr<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                      &EVP_PKEY_free};
  const std::shared_ptr<X509> certificate = key ? loopback_certificate(key.get()) : nullptr;
  if (!context_ || !key || SSL_CTX_use_certificate(context(), certificate.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context(), key.get()) != 1) {
    throw Error{{.message = "OpenSSL could not make a certificate for --tls"}};
  }
  SSL_CTX_set_num_tickets(context(), 0);
  const std::shared_ptr<BIO> text{BIO_new(BIO_s_mem()), &BIO_free};
  PEM_write_bio_X509(text.get(), certificate.get());
  certificate_pem_ = drained(text.get());
}

void ClientLink::start_tls(const TlsIdentity& identity) {
  tls_ = {SSL_new(identity.context()), &SSL_free};
  SSL_set_bio(tls_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(tls_.get());
}

std::string ClientLink::read_some() {
  return tls_ ? decrypt(tls_record_bytes) : socket_.read_some();
}

std::string ClientLink::read_exactly(std::size_t count) {
  if (!tls_) {
    return receive_exactly(socket_, count);
  }
  std::string bytes;
  while (bytes.size() < count) {
    const std::string more = decrypt(count - bytes.size());
    if (more.empty()) {
      break;
    }
    bytes += more;
  }
  return bytes;
}

bool ClientLink::send(std::string_view bytes) {
  return tls_ ? send_encrypted(bytes) : send_all(socket_, bytes);
}

std::string ClientLink::decrypt(std::size_t most) {
  std::string plain(most, '\0');
  while (true) {
    std::unique_lock lock{tls_mutex_};
    const bool is_shaking_hands = SSL_is_init_finished(tls_.get()) == 0;
    const int count = SSL_read(tls_.get(), plain.data(), static_cast<int>(most));
    const int outcome = SSL_get_error(tls_.get(), count);
    lock.unlock();
    if (is_shaking_hands) {
      send_encrypted("");
    }
    if (outcome != SSL_ERROR_WANT_READ) {
      plain.resize(static_cast<std::size_t>(std::max(count, 0)));
      return plain;
    }
    const std::string encrypted = socket_.read_some();
    if (encrypted.empty()) {
      return "";
    }
    lock.lock();
    BIO_write(SSL_get_rbio(tls_.get()), encrypted.data(), static_cast<int>(encrypted.size()));
  }
}

/// Also sends what OpenSSL itself has to say.
bool ClientLink::send_encrypted(std::string_view bytes) {
  const std::scoped_lock in_order{send_mutex_};
  std::unique_lock lock{tls_mutex_};
  const bool is_taken =
      bytes.empty() || SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0;
  const std::string encrypted = drained(SSL_get_wbio(tls_.get()));
  lock.unlock();
  return is_taken && send_all(socket_, encrypted);
}

}  // namespace unknot::tool
