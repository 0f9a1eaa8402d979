// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <time.h>

#include "origin.h"

static struct text date_of(const struct document *document)
{
	time_t seconds = (document->view.epoch + document->view.status->time) / NS_PER_SEC;
	int minutes = abs(document->utc_offset) / 60;
	struct text date;

	strftime(date.s, sizeof(date.s), "%F %T", gmtime(&seconds));
	if (!minutes)
		return text_of("%s UTC", date.s);
	return text_of("%s %c%02d%02d", date.s, document->utc_offset < 0 ? '-' : '+', minutes / 60,
		       minutes % 60);
}

char *origin_of(const struct document *document)
{
	static const char *const owners[] = { "job", "container", "pod" };
	const char *joint = " for";
	char *text;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	if (document->host)
		fprintf(stream, "on %s ", document->host);
	fprintf(stream, "at %s", date_of(document).s);
	for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
		struct json_object *owner = member(document->json, owners[i]);
		char *name = in_words(owner);

		if (*name) {
			fprintf(stream, json_object_is_type(owner, json_type_object) ?
				"%s %s (%s)" : "%s %s %s", joint, owners[i], name);
			joint = ",";
		}
		free(name);
	}
	fclose(stream);
	return must(text);
}
