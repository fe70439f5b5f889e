/* Functions that do next to nothing. What they cost is PostgreSQL's, and no extension can save it. */
#include "postgres.h"
#include "commands/trigger.h"
#include "fmgr.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(add_one);
PG_FUNCTION_INFO_V1(keep_row);

/* The ceiling for a draw. */
Datum
add_one(PG_FUNCTION_ARGS)
{
	static int64 last;

	PG_RETURN_INT64(++last);
}

/* The ceiling for a BEFORE INSERT row trigger. */
Datum
keep_row(PG_FUNCTION_ARGS)
{
	return PointerGetDatum(((TriggerData *) fcinfo->context)->tg_trigtuple);
}
