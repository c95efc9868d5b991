from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0003_lifetimes_and_inputs'),
    ]

    operations = [
        migrations.AddField(
            model_name='userprofile',
            name='times_deactivated',
            field=models.PositiveIntegerField(db_default=0, default=0, editable=False),
        ),
    ]
