#include "server/http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool read_pem(const char *path, Buffer *contents, Error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(error, ERROR_INVALID, "cannot read %s: %s", path, strerror(errno));
    for (char line[256]; fgets(line, sizeof line, file);)
        buffer_puts(contents, line);
    fclose(file);
    return (contents->data && strstr(contents->data, "-----BEGIN")) ||
           FAIL(error, ERROR_INVALID, "%s is not a PEM file", path);
}

static bool is_loopback(const struct addrinfo *address) {
    if (address->ai_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)(void *)address->ai_addr)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)(void *)address->ai_addr)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static struct addrinfo *resolve(const char *listen, Error *error) {
    const char *colon = strrchr(listen, ':');
    char *end = NULL;
    long port = colon ? strtol(colon + 1, &end, 10) : -1;
    if (!colon || colon == listen || end == colon + 1 || *end || port < 0 || port > UINT16_MAX) {
        error_set(error, ERROR_INVALID, "--listen must be HOST:PORT, such as 127.0.0.1:8080, not \"%.100s\"", listen);
        return NULL;
    }
    char host[256];
    int brackets = listen[0] == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", (int)(colon - listen) - 2 * brackets, listen + brackets);
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        error_set(error, ERROR_INVALID, "cannot listen on %s: %s", listen, gai_strerror(failure));
    return failure ? NULL : found;
}

static bool bind_to(Listener *listener, const Config *config, const struct addrinfo *address, Error *error) {
    if (!is_loopback(address) && !config->tls_cert && !config->behind_proxy)
        return FAIL(error, ERROR_INVALID,
                    "listening on %s would send tokens over the network unencrypted; give --tls-cert and --tls-key for "
                    "TLS, or --behind-proxy if something else provides it",
                    config->listen);
    int fd = listener->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV) != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "cannot listen on %s: %s; choose another --listen", config->listen,
                    strerror(errno));
    snprintf(listener->url, sizeof listener->url, "%s://%.*s:%s", config->tls_cert ? "https" : "http",
             (int)(strrchr(config->listen, ':') - config->listen), config->listen, port);
    return true;
}

bool listener_open(Listener *listener, const Config *config, Error *error) {
    *listener = (Listener){.socket = -1};
    if (config->tls_cert && !(read_pem(config->tls_cert, &listener->certificate, error) &&
                              read_pem(config->tls_key, &listener->key, error)))
        return false;
    struct addrinfo *address = resolve(config->listen, error);
    if (!address)
        return false;
    bool bound = bind_to(listener, config, address, error);
    freeaddrinfo(address);
    return bound;
}

void listener_close(Listener *listener) {
    if (listener->socket >= 0)
        close(listener->socket);
    buffer_free(&listener->certificate);
    buffer_free(&listener->key);
}
