// SPDX-License-Identifier: GPL-2.0
/* The HTTP server. All its callbacks run in libmicrohttpd's one thread. */
#include <err.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "exporter.h"
#include "page.h"

#define MAX_CLIENTS	64
#define IDLE_SECONDS	30

struct server {
	const struct scrape_options *options;
	/* The sockets of the latest connections, in a ring; -1 once closed. */
	int clients[MAX_CLIENTS];
	unsigned int oldest;
};

/* Cuts @address up. A NULL host is every interface. */
static void split_address(char *address, const char **host, const char **port)
{
	char *colon = strrchr(address, ':'), *bracket = strchr(address, ']');

	*host = address;
	*port = DEFAULT_PORT;
	if (*address == '[' && bracket && (!bracket[1] || bracket + 1 == colon)) {
		*host = address + 1;
		*bracket = '\0';
		if (bracket[1])
			*port = colon + 1;
	} else if (colon && colon == strchr(address, ':')) {
		*host = colon == address ? NULL : address;
		*port = colon + 1;
		*colon = '\0';
	} else if (!address[strspn(address, "0123456789")]) {
		*host = DEFAULT_HOST;
		*port = address;
	}
	parse_number(*port, "the port", 1, 65535);
}

static struct addrinfo *resolve(const char *address)
{
	const struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM };
	char *copy = must(strdup(address));
	const char *host, *port;
	struct addrinfo *found;
	int error;

	split_address(copy, &host, &port);
	error = getaddrinfo(host, port, &hints, &found);
	if (error)
		errx(error == EAI_AGAIN ? EXIT_OTHER : EXIT_USAGE, "cannot listen on %s: %s",
		     address, gai_strerror(error));
	free(copy);
	return found;
}

/* Prefers IPv6 for every interface, since that socket takes IPv4 as well. */
static int open_listener(const char *address)
{
	struct addrinfo *found = resolve(address), *choice = found;
	const int on = 1, off = 0;
	int fd = -1;

	if (*address == ':' && found->ai_next && found->ai_next->ai_family == AF_INET6)
		fd = socket(AF_INET6, SOCK_STREAM, 0);
	if (fd >= 0)
		choice = found->ai_next;
	else
		fd = socket(found->ai_family, SOCK_STREAM, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    (choice->ai_family == AF_INET6 &&
	     setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off))) ||
	    bind(fd, choice->ai_addr, choice->ai_addrlen) || listen(fd, SOMAXCONN))
		err(EXIT_OTHER, "cannot listen on %s", address);
	freeaddrinfo(found);
	return fd;
}

/*
 * A client that trickles bytes never times out, so enough of them would lock
 * Prometheus out. Each new connection therefore ends the one MAX_CLIENTS before it.
 */
static void track_client(void *arg, struct MHD_Connection *connection, void **context,
			 enum MHD_ConnectionNotificationCode code)
{
	int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	struct server *server = arg;
	int *slot = *context;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		slot = &server->clients[server->oldest++ % MAX_CLIENTS];
		if (*slot >= 0)
			shutdown(*slot, SHUT_RDWR);
		*slot = fd;
		*context = slot;
	} else if (slot && *slot == fd) {
		*slot = -1;
	}
}

/* Takes @text over. */
static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int status, char *text)
{
	struct MHD_Response *response;
	enum MHD_Result result;

	response = must(MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE));
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result answer(void *arg, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **context)
{
	const struct server *server = arg;
	unsigned int status = strcmp(url, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK;

	if (strcmp(method, MHD_HTTP_METHOD_GET) && strcmp(method, MHD_HTTP_METHOD_HEAD))
		status = MHD_HTTP_METHOD_NOT_ALLOWED;
	else if (!strcmp(url, "/metrics"))
		return reply(connection, MHD_HTTP_OK, scrape(server->options));
	return reply(connection, status, must(strdup("gpuio-exporter: GET /metrics\n")));
}

void http_serve(const struct scrape_options *options, const char *address, const sigset_t *stop)
{
	struct server server = { .options = options };
	struct MHD_Daemon *daemon;
	int caught;

	memset(server.clients, -1, sizeof(server.clients));
	daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
				  answer, &server,
				  MHD_OPTION_LISTEN_SOCKET, open_listener(address),
				  MHD_OPTION_CONNECTION_LIMIT, 2 * MAX_CLIENTS,
				  MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
				  MHD_OPTION_NOTIFY_CONNECTION, track_client, &server,
				  MHD_OPTION_END);
	if (!daemon)
		err(EXIT_OTHER, "cannot start the HTTP server");
	warnx("listening on %s", address);
	sigwait(stop, &caught);
	MHD_stop_daemon(daemon);
}
