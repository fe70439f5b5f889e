/* The least that a function handing out numbers can do: the ceiling for a draw. */
#include "postgres.h"
#include "fmgr.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(add_one);

Datum
add_one(PG_FUNCTION_ARGS)
{
	static int64 last;

	PG_RETURN_INT64(++last);
}
