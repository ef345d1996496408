RETURN true AS asked
