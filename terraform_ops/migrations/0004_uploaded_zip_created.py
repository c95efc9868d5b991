import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('terraform_ops', '0003_state_history'),
    ]

    operations = [
        migrations.AddField(
            model_name='uploadedzip',
            name='created',
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
    ]
